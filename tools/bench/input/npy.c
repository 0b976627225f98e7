#include "input/npy.h"

#include "common/output.h"
#include "reference/reference.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAGIC "\x93NUMPY"
enum { MAGIC_LENGTH = 6, MAX_HEADER = 4096, HEADER_ALIGNMENT = 64, MAX_FILE_RANK = 16 };

/* NumPy's kind is 'f', 'i', 'u' or 'b' for bool. */
typedef struct ElementType {
    char kind;
    size_t bytes;
} ElementType;

typedef struct Header {
    ElementType type;
    bool is_fortran;
    int rank;
    int64_t sizes[MAX_FILE_RANK];
} Header;

/* The name under which dst's values before a sum post-op are saved, as dst.npy gets the result. */
static const char old_dst_name[] = "old_dst";

static void print_shape(char *text, size_t size, const int64_t *sizes, int rank)
{
    bench_append(text, size, "(");
    for (int d = 0; d < rank; d++)
        bench_append(text, size, "%s%" PRId64, d ? ", " : "", sizes[d]);
    bench_append(text, size, rank == 1 ? ",)" : ")");
}

/* ---- Reading ---- */

static const char *value_of(const char *dictionary, const char *key)
{
    const char *at = strstr(dictionary, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool parse_shape(const char *text, Header *header, BenchError *error)
{
    const char *at = text + (*text == '(');
    while (*text == '(' && isdigit((unsigned char)*at) && header->rank < MAX_FILE_RANK) {
        char *end;
        header->sizes[header->rank++] = strtoll(at, &end, 10);
        at = end + strspn(end, "L, ");
    }
    return *at == ')' ||
           bench_bad_input(error, "expected a shape such as (2, 3) in the header, not '%.30s'", text);
}

static bool parse_type(const char *text, ElementType *type, BenchError *error)
{
    static const char names[][4] = {"<f2", "<f4", "<f8", "|i1", "<i2", "<i4",
                                    "<i8", "|u1", "<u2", "<u4", "<u8", "|b1"};
    int length = (int)strcspn(text, "'\"\n");
    for (size_t i = 0; i < BENCH_COUNT(names); i++) {
        if (length == 3 && strncmp(text, names[i], 3) == 0) {
            *type = (ElementType){text[1], (size_t)(text[2] - '0')};
            return true;
        }
    }
    return bench_bad_input(error,
                           "the type is '%.*s': expected little-endian integers or floats of up to 64 bits, "
                           "as from astype(numpy.float32)",
                           length, text);
}

static bool read_header(FILE *file, Header *header, BenchError *error)
{
    unsigned char start[MAGIC_LENGTH + 2], length_bytes[4] = {0};
    if (fread(start, sizeof start, 1, file) != 1 || memcmp(start, MAGIC, MAGIC_LENGTH) != 0 ||
        start[MAGIC_LENGTH] < 1 || start[MAGIC_LENGTH] > 3)
        return bench_bad_input(error, "expected a NumPy .npy file of version 1 to 3");
    char dictionary[MAX_HEADER + 1] = "";
    bool has_length = fread(length_bytes, start[MAGIC_LENGTH] == 1 ? 2 : 4, 1, file) == 1;
    size_t length = length_bytes[0] + 256u * length_bytes[1];
    if (!has_length || length_bytes[2] || length_bytes[3] || length > MAX_HEADER ||
        fread(dictionary, length, 1, file) != 1)
        return bench_bad_input(error, "expected a whole header, of at most %d bytes", MAX_HEADER);
    const char *type = value_of(dictionary, "descr"), *order = value_of(dictionary, "fortran_order");
    *header = (Header){.is_fortran = bench_after(order, "True")};
    if (!parse_type(type, &header->type, error))
        return false;
    if (!header->is_fortran && !bench_after(order, "False"))
        return bench_bad_input(error, "expected fortran_order in the header");
    return parse_shape(value_of(dictionary, "shape"), header, error);
}

/* Sizes of 1 do not matter, and the weights' groups may be merged with oc, as PyTorch has them. */
static bool has_shape(const Header *header, BenchShape shape, bool merges_groups)
{
    if (merges_groups) {
        shape.sizes[1] *= shape.sizes[0];
        shape.sizes[0] = 1;
    }
    for (int ours = 0, theirs = 0;; ours++, theirs++) {
        while (ours < shape.rank && shape.sizes[ours] == 1)
            ours++;
        while (theirs < header->rank && header->sizes[theirs] == 1)
            theirs++;
        if (ours == shape.rank || theirs == header->rank)
            return ours == shape.rank && theirs == header->rank;
        if (shape.sizes[ours] != header->sizes[theirs])
            return false;
    }
}

static int64_t logical_index(const Header *header, int64_t position)
{
    if (!header->is_fortran)
        return position;
    int64_t index = 0;
    for (int d = 0; d < header->rank; d++) {
        index = index * header->sizes[d] + position % header->sizes[d];
        position /= header->sizes[d];
    }
    return index;
}

/* A double holds every value that a tensor's type tells from its neighbours. */
static bool read_element(FILE *file, ElementType type, double *value)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } element = {0};
    if (fread(&element, type.bytes, 1, file) != 1)
        return false;
    if (type.kind == 'f') {
        if (type.bytes == 2)
            bench_load(XEJIT_F16, &(uint16_t){(uint16_t)element.bits}, 1, &element.f32, 1);
        *value = type.bytes == 8 ? element.f64 : element.f32;
        return true;
    }
    uint64_t sign = type.kind == 'i' ? UINT64_C(1) << (8 * type.bytes - 1) : 0;
    *value = sign ? (double)(int64_t)((element.bits ^ sign) - sign) : (double)element.bits;
    return true;
}

static bool read_tensor(FILE *file, const BenchProblem *problem, int arg, BenchData *data, BenchError *error)
{
    const BenchShape *shape = &problem->tensors[arg].shape;
    Header header;
    if (!read_header(file, &header, error))
        return false;
    bool is_grouped = arg == XEJIT_ARG_WEIGHTS && problem->sizes.has_groups;
    if (!has_shape(&header, *shape, false) && !(is_grouped && has_shape(&header, *shape, true))) {
        char found[256] = "", wanted[256] = "";
        print_shape(found, sizeof found, header.sizes, header.rank);
        print_shape(wanted, sizeof wanted, shape->sizes, shape->rank);
        return bench_bad_input(error, "the shape is %s: expected %s", found, wanted);
    }
    int64_t count = bench_element_count(shape);
    for (int64_t i = 0; i < count; i++) {
        double value;
        if (!read_element(file, header.type, &value))
            return bench_bad_input(error, "the data ends after %" PRId64 " values: expected %" PRId64, i,
                                   count);
        bench_set_input(problem, data, arg, logical_index(&header, i), value);
    }
    return fgetc(file) == EOF ||
           bench_bad_input(error, "expected the file to end after %" PRId64 " values", count);
}

static bool load(const char *folder, const char *name, const BenchProblem *problem, int arg, BenchData *data,
                 bool *found, BenchError *error)
{
    char path[PATH_MAX] = "";
    BENCH_APPEND(path, "%s/%s.npy", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file)
        return errno == ENOENT || bench_bad_input(error, "%s: %s", path, strerror(errno));
    *found = true;
    bool done = read_tensor(file, problem, arg, data, error);
    fclose(file);
    return done || bench_fail_in(error, "%s", path);
}

/* A backward pass takes the statistics of its src, so generated ones must follow a loaded src. */
static void refit_statistics(const BenchProblem *problem, BenchData *data, const bool *found)
{
    if (!data->inputs[XEJIT_ARG_MEAN] || problem->norm_flags & XEJIT_NORM_GIVEN_STATISTICS)
        return;
    for (int64_t group = 0; group < problem->sizes.mb * problem->sizes.groups; group++) {
        BenchMoments moments = bench_group_moments(problem, data->inputs[XEJIT_ARG_SRC], group);
        if (!found[XEJIT_ARG_MEAN])
            data->inputs[XEJIT_ARG_MEAN][group] = (float)moments.mean;
        if (!found[XEJIT_ARG_VARIANCE])
            data->inputs[XEJIT_ARG_VARIANCE][group] = (float)moments.variance;
    }
}

bool bench_load_inputs(const char *folder, const BenchProblem *problem, BenchData *data, BenchError *error)
{
    bool found[BENCH_ARG_COUNT] = {false}, found_any = false;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        if (!data->inputs[arg])
            continue;
        if (arg == XEJIT_ARG_DST && !load(folder, old_dst_name, problem, arg, data, &found[arg], error))
            return false;
        if (!found[arg] && !load(folder, bench_arg_name(arg), problem, arg, data, &found[arg], error))
            return false;
        found_any |= found[arg];
    }
    refit_statistics(problem, data, found);
    return found_any ||
           bench_bad_input(error, "%s has no input of this problem: expected a file such as %s.npy", folder,
                           data->inputs[XEJIT_ARG_SRC] ? "src" : "diff_dst");
}

/* ---- Writing ---- */

static bool floats_hold_all(const int32_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((double)(float)values[i] != values[i])
            return false;
    return true;
}

static bool save(const char *folder, const char *name, const BenchShape *shape, const float *values,
                 const int32_t *s32_values, BenchError *error)
{
    size_t count = (size_t)bench_element_count(shape);
    bool needs_integers = s32_values && !floats_hold_all(s32_values, count);
    char path[PATH_MAX] = "", dictionary[256] = "";
    BENCH_APPEND(dictionary,
                 "{'descr': '%s', 'fortran_order': False, 'shape': ", needs_integers ? "<i4" : "<f4");
    BENCH_APPEND(path, "%s/%s.npy", folder, name);
    print_shape(dictionary, sizeof dictionary, shape->sizes, shape->rank);
    BENCH_APPEND(dictionary, ", }");
    int prefix = MAGIC_LENGTH + 4;
    int length =
        ((int)strlen(dictionary) + prefix + HEADER_ALIGNMENT) / HEADER_ALIGNMENT * HEADER_ALIGNMENT - prefix;
    ToolOutput file;
    if (tool_open_output(&file, path)) {
        fprintf(file.stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, length % 256, length / 256, length - 1,
                dictionary);
        fwrite(needs_integers ? (const void *)s32_values : values, sizeof(float), count, file.stream);
    }
    return tool_close_output(&file) ||
           bench_bad_input(error, "cannot write %s: %s", path, strerror(file.error));
}

static bool create_folder(const char *folder, BenchError *error)
{
    char path[PATH_MAX] = "";
    BENCH_APPEND(path, "%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            return bench_bad_input(error, "cannot create the folder %s: %s", path, strerror(errno));
    }
    return true;
}

bool bench_save_tensors(const char *folder, const BenchProblem *problem, const BenchData *data,
                        BenchError *error)
{
    if (!create_folder(folder, error))
        return false;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchShape *shape = &problem->tensors[arg].shape;
        const float *input = data->inputs[arg], *output = data->outputs[arg];
        if (input && !save(folder, output ? old_dst_name : bench_arg_name(arg), shape, input,
                           data->s32_inputs[arg], error))
            return false;
        if (output && !save(folder, bench_arg_name(arg), shape, output, data->s32_outputs[arg], error))
            return false;
    }
    return true;
}
