#include "input/verbose_line.h"

#include "problem.h"

#include <string.h>

/* The fields from the primitive's kind on. What comes before differs between versions. */
enum { KIND, IMPLEMENTATION, PROPAGATION, TENSORS, ATTRIBUTES, AUXILIARY, PROBLEM, FIELD_COUNT };

typedef struct Tensor {
    char type[16], tag[BENCH_MAX_TAG], strides[128];
} Tensor;

typedef struct Translation {
    BenchDriver driver;
    Tensor tensors[4];
    char bias_mask[16];
    char *command;
    size_t size;
} Translation;

bool bench_is_verbose_line(const char *text)
{
    return bench_after(text, "onednn_verbose,") || bench_after(text, "dnnl_verbose,");
}

/* Returns the position of KIND, which follows the engine; 0 for a line that describes no primitive. */
static int find_kind(const BenchFields *fields)
{
    for (int i = 1; i < fields->count - 1 && i < 8; i++) {
        if (bench_find_word(fields->at[i], "info|graph") >= 0)
            return 0;
        if (bench_after(fields->at[i], "cpu") || bench_after(fields->at[i], "gpu"))
            return i + 1;
    }
    return 0;
}

static int find_driver(const char *kind)
{
    return bench_find_word(kind, "convolution|deconvolution|matmul|group_normalization");
}

static bool split_line(BenchFields *fields, const char *line, BenchError *error)
{
    return bench_split(fields, line, ',', BENCH_MAX_FIELDS, "a line of oneDNN's verbose output", error);
}

bool bench_is_cut_short(const char *line)
{
    BenchFields fields;
    BenchError error;
    int kind = split_line(&fields, line, &error) ? find_kind(&fields) : 0;
    return kind && fields.count < kind + FIELD_COUNT;
}

/* NAME_TYPE or NAME:TYPE, then :PROPERTIES:KIND:TAG[:STRIDES]:FLAGS. */
static bool read_tensor(Translation *translation, const char *text, BenchError *error)
{
    static const char *const names[] = {"src", "wei", "bia", "dst"};
    const char *name = bench_after(text, "diff_") ? text + strlen("diff_") : text;
    for (int role = 0; role < 4; role++) {
        const char *rest = bench_after(name, names[role]);
        Tensor *tensor = &translation->tensors[role];
        if (!rest || !*rest || tensor->type[0])
            continue;
        BenchFields fields;
        if (!bench_split(&fields, rest + 1, ':', 16, "a tensor such as src:f32::blocked:ab::f0", error))
            return false;
        bool was_any = strchr(fields.at[1], 'a') || strcmp(fields.at[2], "blocked") != 0;
        bool has_strides = !was_any && fields.at[4][0] && fields.at[4][0] != 'f';
        const char *mask = strstr(text, "_mask");
        BENCH_APPEND(tensor->type, "%s", fields.at[0]);
        BENCH_APPEND(tensor->tag, "%s", was_any || has_strides ? "any" : fields.at[3]);
        BENCH_APPEND(tensor->strides, "%s", has_strides ? fields.at[4] : "");
        if (role == XEJIT_ARG_BIAS && mask)
            BENCH_APPEND(translation->bias_mask, "%s", mask + strlen("_mask"));
    }
    return true;
}

static bool write_tensors(Translation *translation, const char *text, BenchError *error)
{
    BenchFields fields;
    if (!bench_split(&fields, text, ' ', BENCH_MAX_FIELDS, "a list of tensors", error))
        return false;
    for (int i = 0; i < fields.count; i++)
        if (!read_tensor(translation, fields.at[i], error))
            return false;
    const Tensor *src = &translation->tensors[0], *weights = src + 1, *bias = src + 2, *dst = src + 3;
    char *command = translation->command;
    size_t size = translation->size;
    if (translation->driver == BENCH_GNORM && src->type[0]) {
        dst = dst->type[0] ? dst : src;
        bench_append(command, size, " --dt=%s:%s --tag=%s:%s", src->type, dst->type, src->tag, dst->tag);
        return true;
    }
    if (!src->type[0] || !weights->type[0] || !dst->type[0])
        return bench_bad_input(error, "expected src, wei and dst among the tensors '%.200s'", text);
    bench_append(command, size, " --dt=%s:%s:%s --bia-dt=%s --stag=%s --wtag=%s --dtag=%s --strides=%s:%s:%s",
                 src->type, weights->type, dst->type, bias->type, src->tag, weights->tag, dst->tag,
                 src->strides, weights->strides, dst->strides);
    if (translation->driver == BENCH_MATMUL)
        bench_append(command, size, " --bia_mask=%s", translation->bias_mask);
    return true;
}

/* Turns each NAME:VALUE into --NAME=VALUE. */
static bool write_options(Translation *translation, const char *text, BenchError *error)
{
    BenchFields fields;
    if (!bench_split(&fields, text, ' ', BENCH_MAX_FIELDS, "a list of attributes", error))
        return false;
    for (int i = 0; i < fields.count; i++) {
        const char *name = fields.at[i];
        int length = (int)strcspn(name, ":");
        if (length)
            bench_append(translation->command, translation->size, " --%.*s=%s", length, name,
                         name[length] ? name + length + 1 : "true");
    }
    return true;
}

static bool write_direction(Translation *translation, const char *propagation, BenchError *error)
{
    static const BenchDir dirs[] = {BENCH_FWD_I, BENCH_FWD_D, BENCH_BWD_D, BENCH_BWD_W, BENCH_BWD_DW};
    int index;
    if (translation->driver == BENCH_MATMUL)
        return true;
    if (!bench_parse_choice(propagation,
                            "forward_inference|forward_training|backward_data|backward_weights|backward",
                            &index, error))
        return false;
    bench_append(translation->command, translation->size, " --dir=%s", bench_dir_names[dirs[index]]);
    return true;
}

bool bench_translate_verbose_line(const char *line, char *command, size_t size, BenchError *error)
{
    BenchFields fields;
    *command = '\0';
    if (!split_line(&fields, line, error))
        return false;
    int kind = find_kind(&fields);
    if (!kind)
        return true;
    char *const *at = fields.at + kind;
    int driver = find_driver(at[KIND]);
    if (driver < 0)
        return bench_fail(error, BENCH_UNIMPLEMENTED, "the %.40s primitive", at[KIND]);
    if (fields.count < kind + FIELD_COUNT || !at[PROBLEM][0] || at[PROBLEM][0] == '-')
        return bench_bad_input(error,
                               "the verbose line stops short: expected tensors, attributes and a problem");
    Translation translation = {.driver = (BenchDriver)driver, .command = command, .size = size};
    bench_append(command, size, "--%s", bench_driver_names[driver]);
    if (!write_direction(&translation, at[PROPAGATION], error) ||
        !write_tensors(&translation, at[TENSORS], error) ||
        !write_options(&translation, at[ATTRIBUTES], error) ||
        !write_options(&translation, at[AUXILIARY], error))
        return false;
    bench_append(command, size, " %s", at[PROBLEM]);
    return true;
}
