#include "input/attributes.h"

#include "input/tag.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* In the order of xejit_type, xejit_eltwise and xejit_binary. */
#define TYPES "f32|bf16|f16|s32|s8|u8"
#define ELTWISE                                                                                           \
    "relu|linear|clip|round|swish|hardswish|mish|elu|logistic|abs|exp|log|sqrt|square|pow|tanh|gelu_erf|" \
    "gelu_tanh|soft_relu|hardsigmoid"
#define BINARY "add|sub|mul|div|min|max|ge|gt|le|lt|eq|ne"

#define MISSING_TYPES "f64|f8_e5m2|f8_e4m3|f4_e2m1|f4_e3m0|e8m0|s4|u4|s64|u2"

bool bench_parse_type(BenchProblem *problem, const char *text, xejit_type *type, BenchError *error)
{
    int index = 0;
    if (bench_find_word(text, MISSING_TYPES) >= 0)
        bench_lacks(problem, "data type %s", text);
    else if (!bench_parse_choice(text, TYPES, &index, error))
        return false;
    *type = (xejit_type)(XEJIT_F32 + index);
    return true;
}

bool bench_parse_strides(const char *text, BenchLayout *layout, BenchError *error)
{
    return !*text || bench_parse_sizes(text, layout->strides, XEJIT_MAX_RANK, &layout->stride_count, error);
}

static bool parse_mask(BenchProblem *problem, const char *text, int *mask, BenchError *error)
{
    static const char names[] = "common|host_scalar|per_oc|per_ocic|per_dim_0|per_dim_1|per_dim_2|per_dim_3|"
                                "per_dim_01|per_tensor|mx|dynamic_fp";
    static const int masks[] = {0,
                                0,
                                BENCH_PER_OC,
                                BENCH_PER_OCIC,
                                1,
                                BENCH_PER_DIM_1,
                                4,
                                8,
                                3,
                                BENCH_PER_TENSOR,
                                BENCH_PER_TENSOR,
                                BENCH_PER_TENSOR};
    if (isdigit((unsigned char)*text)) {
        int64_t bits;
        if (!bench_parse_integer(text, 0, INT32_MAX, &bits, error))
            return false;
        *mask = (int)bits;
        return true;
    }
    int index;
    if (!bench_parse_choice(text, names, &index, error))
        return bench_fail_in(error, "a mask is an integer or a name");
    if (bench_find_word(text, "mx|dynamic_fp") >= 0)
        bench_lacks(problem, "computed scales (%s)", text);
    *mask = masks[index];
    return true;
}

/* ---- Scales and zero points ---- */

static bool parse_common_value(const char *text, bool is_scale, double *value, BenchError *error)
{
    int64_t zero_point = 0;
    float scale = 0;
    if (is_scale ? !bench_parse_real(text, &scale, error)
                 : !bench_parse_integer(text, INT32_MIN, INT32_MAX, &zero_point, error))
        return false;
    *value = is_scale ? scale : (double)zero_point;
    return !is_scale || (isfinite(scale) && scale != 0) ||
           bench_bad_input(error, "expected a finite scale other than 0, not '%.100s'", text);
}

static bool parse_quantization_entry(BenchProblem *problem, const char *text, bool is_scale,
                                     BenchError *error)
{
    static const char form[] = "ARG:common:VALUE[:TYPE] or ARG:MASK[:TYPE[:GROUPS]]";
    static const xejit_arg roles[] = {XEJIT_ARG_SRC, XEJIT_ARG_SRC, XEJIT_ARG_WEIGHTS, XEJIT_ARG_DST};
    BenchFields fields;
    if (bench_after(text, "attr_post_op_dw")) {
        bench_lacks(problem, "a fused depthwise convolution");
        return true;
    }
    int arg, next = 2;
    if (!bench_split(&fields, text, ':', 5, form, error) ||
        !bench_parse_choice(fields.at[0], "src|src0|wei|dst", &arg, error))
        return false;
    BenchQuantization *entry = &(is_scale ? problem->scales : problem->zero_points)[roles[arg]];
    *entry = (BenchQuantization){.type = is_scale ? XEJIT_F32 : XEJIT_S32, .value = is_scale ? 0.5f : 1};
    if (!parse_mask(problem, fields.at[1], &entry->mask, error))
        return false;
    /* oneDNN's verbose lines give a mask of 0 with no value. */
    bool omits_value =
        fields.at[1][0] == '0' && (fields.count == 2 || isalpha((unsigned char)fields.at[2][0]));
    if (entry->mask == 0 && !omits_value &&
        !parse_common_value(fields.at[next++], is_scale, &entry->value, error))
        return false;
    if (next < fields.count && !bench_parse_type(problem, fields.at[next++], &entry->type, error))
        return false;
    if (next < fields.count && bench_find_word(fields.at[next], "host_scalar") < 0) {
        int64_t groups[2] = {1, 1};
        int count;
        if (!bench_parse_sizes(fields.at[next], groups, 2, &count, error))
            return false;
        if (groups[0] != 1 || groups[1] != 1 || count > 2)
            bench_lacks(problem, "grouped %s", is_scale ? "scales" : "zero points");
    }
    if (next + 1 < fields.count)
        return bench_bad_input(error, "expected %s, not '%.100s'", form, text);
    if (!problem->missing[0] && bench_types[entry->type].is_integer == is_scale)
        return bench_bad_input(error, "expected %s, not %s", is_scale ? "f32|bf16|f16" : "s32|s8|u8",
                               bench_types[entry->type].name);
    return true;
}

static bool parse_quantization(BenchProblem *problem, const char *text, bool is_scale, BenchError *error)
{
    BenchFields entries;
    if (!bench_split(&entries, text, '+', 8, "an entry for each of src, wei and dst", error))
        return false;
    for (int i = 0; i < entries.count; i++)
        if (!parse_quantization_entry(problem, entries.at[i], is_scale, error))
            return false;
    return true;
}

bool bench_parse_scales(BenchProblem *problem, const char *text, BenchError *error)
{
    return parse_quantization(problem, text, true, error);
}

bool bench_parse_zero_points(BenchProblem *problem, const char *text, BenchError *error)
{
    return parse_quantization(problem, text, false, error);
}

/* ---- Post-ops ---- */

static bool parse_sum(BenchProblem *problem, const BenchFields *fields, BenchPostOp *op, BenchError *error)
{
    int64_t zero_point = 0;
    op->kind = BENCH_SUM;
    if (fields->count > 4)
        return bench_bad_input(error, "expected sum[:SCALE[:ZERO_POINT[:TYPE]]]");
    if ((fields->count > 1 && !bench_parse_real(fields->at[1], &op->scale, error)) ||
        (fields->count > 2 && !bench_parse_integer(fields->at[2], INT32_MIN, INT32_MAX, &zero_point, error)))
        return false;
    op->zero_point = (int32_t)zero_point;
    return fields->count < 4 || bench_parse_type(problem, fields->at[3], &op->type, error);
}

static bool parse_eltwise(const BenchFields *fields, BenchPostOp *op, BenchError *error)
{
    float *values[] = {&op->alpha, &op->beta, &op->scale};
    op->kind = BENCH_ELTWISE;
    if (fields->count > 4)
        return bench_bad_input(error, "expected %s[:ALPHA[:BETA[:SCALE]]]", fields->at[0]);
    for (int i = 1; i < fields->count; i++)
        if (!bench_parse_real(fields->at[i], values[i - 1], error))
            return false;
    if (op->eltwise == XEJIT_CLIP && op->alpha > op->beta)
        return bench_bad_input(error, "expected clip:LOW:HIGH with LOW at most HIGH");
    return true;
}

static bool parse_binary(BenchProblem *problem, const BenchFields *fields, BenchPostOp *op, BenchError *error)
{
    op->kind = BENCH_BINARY;
    if (fields->count < 2)
        return bench_bad_input(error, "expected %s:TYPE[:MASK[:TAG[:STRIDES]]]", fields->at[0]);
    if (bench_find_word(fields->at[3], "grouped") >= 0) {
        bench_lacks(problem, "grouped matmul");
        return true;
    }
    return bench_parse_type(problem, fields->at[1], &op->type, error) &&
           (fields->count < 3 || parse_mask(problem, fields->at[2], &op->mask, error)) &&
           (!fields->at[3][0] || bench_parse_tag(fields->at[3], op->layout.tag, error)) &&
           bench_parse_strides(fields->at[4], &op->layout, error);
}

static bool parse_prelu(BenchProblem *problem, const BenchFields *fields, BenchPostOp *op, BenchError *error)
{
    *op = (BenchPostOp){.kind = BENCH_BINARY, .binary = XEJIT_PRELU, .type = XEJIT_F32, .layout.tag = "axb"};
    if (fields->count > 3)
        return bench_bad_input(error, "expected prelu[:MASK[:TYPE]]");
    return (fields->count < 2 || parse_mask(problem, fields->at[1], &op->mask, error)) &&
           (fields->count < 3 || bench_parse_type(problem, fields->at[2], &op->type, error));
}

/* Drops the parts of a name that make no difference to a forward pass. */
static const char *plain_name(char *name)
{
    static const char *const suffixes[] = {"_use_dst_for_bwd", "_dst", "_v2"};
    for (size_t i = 0; i < BENCH_COUNT(suffixes); i++) {
        size_t length = strlen(name), cut = strlen(suffixes[i]);
        if (length > cut && bench_after(name + length - cut, suffixes[i]))
            name[length - cut] = '\0';
    }
    const char *plain = bench_after(name, "eltwise_");
    plain = plain ? plain : bench_after(name, "binary_");
    return plain ? plain : name;
}

static bool parse_post_op(BenchProblem *problem, const char *text, BenchPostOp *op, BenchError *error)
{
    BenchFields fields;
    if (!bench_split(&fields, text, ':', 5, "a name and at most four values", error))
        return false;
    *op = (BenchPostOp){.scale = 1, .layout.tag = "any"};
    const char *name = plain_name(fields.at[0]);
    int eltwise = bench_find_word(name, ELTWISE), binary = bench_find_word(name, BINARY);
    if (eltwise >= 0) {
        op->eltwise = (xejit_eltwise)eltwise;
        return parse_eltwise(&fields, op, error);
    }
    if (binary >= 0) {
        op->binary = (xejit_binary)binary;
        return parse_binary(problem, &fields, op, error);
    }
    switch (bench_find_word(name, "sum|prelu|select|dw")) {
    case 0: return parse_sum(problem, &fields, op, error);
    case 1: return parse_prelu(problem, &fields, op, error);
    case 2: bench_lacks(problem, "the select post-op"); return true;
    case 3: bench_lacks(problem, "a fused depthwise convolution"); return true;
    default: return bench_bad_input(error, "expected sum|prelu|" ELTWISE "|" BINARY ", not '%.100s'", name);
    }
}

bool bench_parse_post_ops(BenchProblem *problem, const char *text, BenchError *error)
{
    BenchFields entries;
    if (!bench_split(&entries, text, '+', XEJIT_MAX_POST_OPS, "at most 32 post-ops", error))
        return false;
    problem->post_op_count = entries.count;
    for (int i = 0; i < entries.count; i++)
        if (!parse_post_op(problem, entries.at[i], &problem->post_ops[i], error))
            return false;
    return true;
}
