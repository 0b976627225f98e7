#include "input/random_problem.h"

#include "data.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Keeps a case to a few milliseconds on the simulator. */
#define MAX_PRODUCTS 3e6

/* No two draws share one expression, since C leaves their order open. */
typedef struct Generator {
    uint64_t state;
    char *command;
    size_t size;
} Generator;

static int below(Generator *generator, int limit)
{
    generator->state = bench_hash(generator->state);
    return (int)(generator->state % (uint64_t)limit);
}

static bool one_in(Generator *generator, int odds)
{
    return below(generator, odds) == 0;
}

__attribute__((format(printf, 2, 3))) static void put(Generator *generator, const char *format, ...)
{
    size_t length = strlen(generator->command);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(generator->command + length, generator->size - length, format, arguments);
    va_end(arguments);
}

/* Writes `prefix` and one of the choices ("a|b|c"), and returns its position. */
static int put_choice(Generator *generator, const char *prefix, const char *choices)
{
    int count = 1;
    for (const char *at = choices; *at; at++)
        count += *at == '|';
    int index = below(generator, count);
    for (int i = 0; i < index; i++)
        choices += strcspn(choices, "|") + 1;
    put(generator, "%s%.*s", prefix, (int)strcspn(choices, "|"), choices);
    return index;
}

/* Often tiny, or on or next to a tile's edge. */
static int awkward(Generator *generator, int most)
{
    int size = 1 + below(generator, most), kind = below(generator, 6);
    if (kind == 0)
        return 1 + size % 4;
    if (kind >= 4 || most < 16)
        return size;
    return (size + 15) / 16 * 16 + (kind == 1 ? below(generator, 3) - 1 : 0);
}

/* ---- Layouts ---- */

static void shuffle(Generator *generator, int *order, int rank)
{
    for (int i = 0; i < rank; i++) {
        int other = below(generator, i + 1);
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

static void put_permutation(Generator *generator, int rank)
{
    int order[XEJIT_MAX_RANK];
    shuffle(generator, order, rank);
    for (int i = 0; i < rank; i++)
        put(generator, "%c", 'a' + order[i]);
}

/* A view into a larger tensor. */
static void put_strides(Generator *generator, const BenchShape *shape)
{
    int order[XEJIT_MAX_RANK];
    int64_t strides[XEJIT_MAX_RANK] = {0}, stride = one_in(generator, 6) ? 2 : 1;
    shuffle(generator, order, shape->rank);
    int style = below(generator, 3); /* that order, row-major, or channels last */
    for (int i = shape->rank - 1; i >= 0; i--) {
        int d = style == 0 ? order[i] : style == 1 || i == 0 ? i : i == shape->rank - 1 ? 1 : i + 1;
        strides[d] = stride;
        stride *= shape->sizes[d] ? shape->sizes[d] : 1;
        stride += one_in(generator, 2) ? awkward(generator, 16) : 0;
    }
    for (int d = 0; d < shape->rank; d++)
        put(generator, "%s%" PRId64, d ? "x" : "", strides[d]);
}

/* `shapes` and `tags` are those of src, the weights and dst. */
static void put_layouts(Generator *generator, const BenchShape *shapes, const char *const *tags)
{
    static const char *const options[] = {" --stag=", " --wtag=", " --dtag="};
    bool strided[3];
    for (int i = 0; i < 3; i++) {
        int kind = below(generator, 10);
        strided[i] = kind == 0;
        if (kind == 1) {
            put(generator, "%s", options[i]);
            put_permutation(generator, shapes[i].rank);
        } else if (!strided[i]) {
            put_choice(generator, options[i], tags[i]);
        }
    }
    for (int i = 0; i < 3; i++) {
        put(generator, i ? ":" : " --strides=");
        if (strided[i])
            put_strides(generator, &shapes[i]);
    }
}

/* ---- Attributes ---- */

static void put_post_op(Generator *generator, int rank, bool may_sum)
{
    int kind = below(generator, 10);
    if (kind < 2 && may_sum) {
        put_choice(generator, "", "sum|sum:0.5|sum:-1.3|sum:2:3");
    } else if (kind < 6) {
        put_choice(generator, "",
                   "relu|relu:0.3|linear:0.5:-1|linear:0.37:0.1|clip:-2:5|round|swish:1|swish:1.7|hardswish:"
                   "0.1667:0.5|"
                   "mish|elu:0.7|logistic|abs|exp|log|sqrt|square|pow:0.5:2|pow:1:3|pow:2:0.5|tanh|gelu_erf|"
                   "gelu_tanh|"
                   "soft_relu:1|soft_relu:-2|hardsigmoid:0.25:0.5");
    } else if (kind == 6) {
        put_choice(generator, "prelu:", "common|per_oc|per_tensor");
    } else {
        put_choice(generator, "", "add|add|add|mul|mul|sub|div|min|max|ge|gt|le|lt|eq|ne");
        put_choice(generator, ":", "f32|f32|bf16|f16|s8|u8|s32");
        if (one_in(generator, 2))
            put_choice(generator, ":", "common|per_oc|per_tensor");
        else
            put(generator, ":%d", below(generator, 1 << rank));
        put_choice(generator, ":", "any|abx|axb");
    }
}

static void put_post_ops(Generator *generator, int rank, bool may_sum)
{
    int count = one_in(generator, 2) ? 0 : 1 + below(generator, 3);
    count += one_in(generator, 40) ? below(generator, XEJIT_MAX_POST_OPS - 2) : 0;
    for (int i = 0; i < count; i++) {
        put(generator, i ? "+" : " --attr-post-ops=");
        put_post_op(generator, rank, may_sum);
    }
}

/* Each of src, the weights and dst gets one of its choices, or none. */
static void put_entries(Generator *generator, const char *option, const char *const *choices)
{
    for (int i = 0; i < 3; i++) {
        if (one_in(generator, 2)) {
            put_choice(generator, option, choices[i]);
            option = "+";
        }
    }
}

static void put_integer_post_op(Generator *generator)
{
    int kind = below(generator, 8);
    if (kind < 2) {
        put_choice(generator, "", "sum|sum|sum:-3|sum:2:70001");
    } else if (kind < 5) {
        put_choice(generator, "",
                   "relu|relu|relu:-3|linear:1025:-7|linear:-1:16777216:3|clip:-20000000:inf|clip:-100:100|"
                   "abs|square|"
                   "round|pow:1:2|pow:-2:3");
    } else if (kind == 5) {
        put_choice(generator, "prelu:", "per_oc:s8|per_tensor:s32");
    } else {
        put_choice(generator, "", "add|add|add|sub|sub|mul|mul|min|max|ge|gt|le|lt|eq|ne");
        put_choice(generator, ":", "s32|s32|s8|u8");
        put_choice(generator, ":", "common|per_oc|per_tensor");
    }
}

/* Every step is of integers, so the result must be exact. */
static void put_integer_options(Generator *generator, const char *const *zero_points)
{
    put_choice(generator, ":", "s32|s32|s32|s8|u8");
    put_entries(generator, " --attr-zero-points=", zero_points);
    put_choice(generator, " --bia-dt=", "undef|s32|s32|s8");
    for (int i = 0, count = below(generator, 4); i < count; i++) {
        put(generator, i ? "+" : " --attr-post-ops=");
        put_integer_post_op(generator);
    }
}

static void put_forward_options(Generator *generator, int rank, bool is_matmul)
{
    static const char *const scales[] = {"src:common:0.5|src:common:0.03|src:common:2:f16",
                                         "wei:common:0.25|wei:per_oc|wei:per_oc|wei:per_oc:bf16",
                                         "dst:common:2|dst:common:0.7|dst:per_oc"};
    const char *const zero_points[] = {
        is_matmul ? "src:common:2|src:common:-3|src:common:128|src:common:40000|src:common:-16777217"
                  : "src:common:2|src:common:40000|src:per_dim_1|src:per_dim_1",
        "wei:common:1|wei:common:-2:s8|wei:common:1|wei:common:-1001", "dst:common:3|dst:per_dim_1"};
    int kind = below(generator, 8);
    if (kind < 2) {
        put_choice(generator, " --dt=", "u8:s8|u8:s8|s8:s8|u8:u8|s8:u8");
        if (one_in(generator, 3)) {
            put_integer_options(generator, zero_points);
            return;
        }
        put_choice(generator, ":", "f32|f32|s32|bf16|f16|s8|u8");
    } else if (kind < 4) {
        put_choice(generator, " --dt=", "f32|f32|f32|f32:f32:bf16|f32:f32:s8");
        put_choice(generator, " --attr-fpmath=", "strict|strict|strict|strict|tf32|bf16|f16");
    } else {
        put_choice(generator,
                   " --dt=", "bf16|bf16|bf16|f16|f16|f16|bf16:bf16:f32|f16:f16:f32|f16:f16:u8|bf16:bf16:s8");
    }
    if (kind < 2 || one_in(generator, 6))
        put_entries(generator, " --attr-scales=", scales);
    if (kind < 2 && one_in(generator, 2))
        put_entries(generator, " --attr-zero-points=", zero_points);
    put_choice(generator, " --bia-dt=", "undef|undef|undef|f32|f32|bf16|f16");
    put_post_ops(generator, rank, true);
}

/* ---- Drivers ---- */

static BenchAxis random_axis(Generator *generator, int most, bool transposed)
{
    BenchAxis axis = {.stride = 1, .dilation = 1};
    int64_t image = awkward(generator, most);
    axis.taps = one_in(generator, 3) ? 1 : one_in(generator, 2) ? 3 : 1 + below(generator, 7);
    axis.stride += one_in(generator, 3) ? 1 + below(generator, 3) : 0;
    axis.dilation += one_in(generator, 5) ? 1 + below(generator, 2) : 0;
    int64_t extent = (axis.taps - 1) * axis.dilation + 1;
    axis.pad_begin = one_in(generator, 2) ? extent / 2 : below(generator, (int)extent + 1);
    axis.pad_end = one_in(generator, 4) ? below(generator, (int)extent + 1) : axis.pad_begin;
    if (image + axis.pad_begin + axis.pad_end < extent)
        image = extent;
    int64_t windows = (image + axis.pad_begin + axis.pad_end - extent) / axis.stride + 1;
    axis.in = transposed ? windows : image;
    axis.out = transposed ? image : windows;
    return axis;
}

static double draw_conv_sizes(Generator *generator, bool transposed, BenchSizes *sizes)
{
    int kind = below(generator, 8); /* depthwise, grouped, or neither */
    sizes->has_groups = kind < 3;
    sizes->groups = kind < 2 ? awkward(generator, 48) : kind == 2 ? 1 + below(generator, 4) : 1;
    sizes->ic = sizes->groups * (kind < 2 ? 1 : awkward(generator, 80));
    sizes->oc = sizes->groups * (kind == 0   ? 1
                                 : kind == 1 ? 1 + below(generator, 3)
                                             : awkward(generator, 80));
    sizes->mb = one_in(generator, 60)  ? 0
                : one_in(generator, 4) ? awkward(generator, 40)
                                       : 1 + below(generator, 3);
    sizes->axis_count = one_in(generator, 2) ? 2 : 1 + below(generator, 3);
    /* Narrow channels still take a whole vector. */
    double products =
        (double)(sizes->mb + 1) * (double)(sizes->oc + 8) * ((double)sizes->ic / (double)sizes->groups + 8);
    for (int i = 0; i < sizes->axis_count; i++) {
        BenchAxis *axis = &sizes->axes[i];
        *axis = random_axis(generator, i == sizes->axis_count - 1 ? 40 : 9, transposed);
        products *= (double)(axis->taps * (axis->in > axis->out ? axis->in : axis->out));
    }
    return products;
}

static void put_conv(Generator *generator, bool transposed)
{
    BenchSizes sizes = {0};
    while (draw_conv_sizes(generator, transposed, &sizes) > MAX_PRODUCTS)
        continue;
    int dir = put_choice(generator, " --dir=", "BWD_D|BWD_D|BWD_W|BWD_WB|FWD_I|FWD_I|FWD_D|FWD_B");
    if (dir >= 4)
        put_forward_options(generator, 2 + sizes.axis_count, false);
    else
        put_choice(generator,
                   " --dt=", dir < 2 ? "f32|bf16|f16|f32:bf16:bf16" : "f32|bf16|f16|bf16:f32:bf16");
    if (dir < 4 && one_in(generator, 6))
        put_choice(generator, " --attr-fpmath=", "tf32|bf16|f16");

    BenchProblem problem = {.driver = BENCH_CONV, .sizes = sizes};
    BenchError ignored;
    bench_derive_tensors(&problem, &ignored); /* for the shapes */
    const BenchShape shapes[] = {problem.tensors[XEJIT_ARG_SRC].shape,
                                 problem.tensors[XEJIT_ARG_WEIGHTS].shape,
                                 problem.tensors[XEJIT_ARG_DST].shape};
    const char *activations = "any|any|any|axb|axb|axb|abx|abx|aBx16b|ABx8a4b";
    const char *weights =
        sizes.has_groups ? "any|any|any|abx|abx|abxc|axcb|Abcx16a" : "any|any|any|abx|abx|axb|xba|ABx16b16a";
    put_layouts(generator, shapes, (const char *[]){activations, weights, activations});

    put(generator, " ");
    if (sizes.has_groups)
        put(generator, "g%" PRId64, sizes.groups);
    put(generator, "mb%" PRId64 "ic%" PRId64 "oc%" PRId64, sizes.mb, sizes.ic, sizes.oc);
    for (int i = 0; i < sizes.axis_count; i++) {
        const BenchAxis *axis = &sizes.axes[i];
        const int64_t values[] = {axis->in,     axis->out,       axis->taps,
                                  axis->stride, axis->pad_begin, axis->dilation - 1};
        for (size_t key = 0; key < BENCH_COUNT(values); key++)
            put(generator, "%c%c%" PRId64, "iokspd"[key], "dhw"[3 - sizes.axis_count + i], values[key]);
    }
}

static double draw_matmul_shapes(Generator *generator, BenchShape *shapes)
{
    int rank = one_in(generator, 2) ? 2 : one_in(generator, 2) ? 3 : 3 + below(generator, 4);
    double products = 1;
    for (int d = 0; d < rank - 2; d++) {
        int size = 1 + below(generator, 4), broadcast = below(generator, 4);
        for (int i = 0; i < 3; i++)
            shapes[i].sizes[d] = i == broadcast && i < 2 ? 1 : size;
        products *= size;
    }
    int64_t mkn[3];
    for (int i = 0; i < 3; i++) {
        int most = one_in(generator, 5) ? (i == 1 ? 5000 : 400) : 100;
        mkn[i] = one_in(generator, 80) ? 0 : awkward(generator, most);
        products *= (double)(mkn[i] + 4);
    }
    for (int i = 0; i < 3; i++) {
        shapes[i].rank = rank;
        shapes[i].sizes[rank - 2] = mkn[i == 1 ? 1 : 0];
        shapes[i].sizes[rank - 1] = mkn[i == 0 ? 1 : 2];
    }
    return products;
}

static void put_matmul(Generator *generator)
{
    static const char *const plain_and_transposed[] = {
        "any|ab|ab|ba", "any|abc|abc|acb", "any|abcd|abdc|acbd", "any|abcde|abced", "any|abcdef|abcdfe"};
    BenchShape shapes[3];
    while (draw_matmul_shapes(generator, shapes) > MAX_PRODUCTS)
        continue;
    int rank = shapes[0].rank;
    put_forward_options(generator, rank, true);
    put(generator, " --bia_mask=%d", one_in(generator, 2) ? 1 << (rank - 1) : below(generator, 1 << rank));
    const char *tags = plain_and_transposed[rank - 2];
    put_layouts(generator, shapes, (const char *[]){tags, tags, "any|abx"});
    for (int i = 0; i < 2; i++)
        for (int d = 0; d < rank; d++)
            put(generator, "%c%" PRId64, d ? 'x' : i ? ':' : ' ', shapes[i].sizes[d]);
}

static void put_gnorm(Generator *generator)
{
    int axis_count = one_in(generator, 2) ? 2 : below(generator, 4);
    bool forward = put_choice(generator, " --dir=", "FWD_I|FWD_D|BWD_D|BWD_DW") < 2;
    bool quantized = forward && one_in(generator, 5);
    bool in_place = !quantized && one_in(generator, 4);
    put_choice(generator, " --dt=",
               quantized  ? "s8|u8:f32|s8:bf16|f32:s8|f16:u8"
               : in_place ? "f32|bf16|f16"
                          : "f32|f32|bf16|f16|bf16:f32|f32:f16");
    put_choice(generator,
               " --tag=", in_place ? "abx|axb|aBx16b" : "abx|abx|axb|axb|axb|aBx16b|abx:axb|axb:abx");
    put_choice(generator, " --flags=", "|C|H|CH|CH|CH|G|GCH");
    if (in_place)
        put(generator, " --inplace=true");
    if (quantized)
        put_choice(generator,
                   " --attr-scales=", "src:common:4|dst:common:0.03|src:common:0.3+dst:common:0.0625");
    if (forward)
        put_post_ops(generator, 2 + axis_count, false);
    int groups = awkward(generator, one_in(generator, 3) ? 32 : 4),
        channels = awkward(generator, groups > 4 ? 10 : 40);
    put(generator, " g%dic%dmb%d", groups, groups * channels,
        one_in(generator, 60) ? 0 : 1 + below(generator, 3));
    for (int i = 3 - axis_count; i < 3; i++) {
        int most = i < 2 ? 6 : axis_count == 1 && groups * channels < 40 ? 3000 : 48;
        put(generator, "i%c%d", "dhw"[i], awkward(generator, most));
    }
    put_choice(generator, "", "|eps1e-5");
}

void bench_random_problem(BenchDriver driver, uint64_t seed, char *command, size_t size)
{
    Generator generator = {bench_hash(seed) + driver, command, size};
    snprintf(command, size, "--%s", bench_driver_names[driver]);
    if (one_in(&generator, 3))
        put_choice(&generator, " --offset=", "1|3|4B|16B|src:1+diff_src:1|wei:1+diff_wei:1|dst:1+diff_dst:1");
    if (one_in(&generator, 3))
        put(&generator, " --attr-scratchpad=user");
    if (one_in(&generator, 10))
        put(&generator, " --attr-batch-invariant=true");
    if (driver == BENCH_MATMUL)
        put_matmul(&generator);
    else if (driver == BENCH_GNORM)
        put_gnorm(&generator);
    else
        put_conv(&generator, driver == BENCH_DECONV);
}
