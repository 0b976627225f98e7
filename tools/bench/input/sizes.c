#include "input/sizes.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CONV_KEYS "g|mb|ic|oc|id|ih|iw|od|oh|ow|kd|kh|kw|sd|sh|sw|pd|ph|pw|dd|dh|dw"
#define GNORM_KEYS "g|mb|ic|id|ih|iw|eps"
#define DEFAULT_EPSILON 0.0625f

/* Positions in CONV_KEYS; a spatial key is followed by those of the next two axes. */
enum { G, MB, IC, OC, IN, OUT = 7, TAPS = 10, STRIDE = 13, PAD = 16, DILATION = 19, KEY_COUNT = 22 };
enum { ABSENT = -1, DEFAULT_MB = 2 };

static const char axis_letters[] = "dhw";

static bool read_epsilon(const char **text, float *epsilon, BenchError *error)
{
    char *end;
    *epsilon = strtof(*text, &end);
    if (end == *text || !isfinite(*epsilon) || *epsilon < 0)
        return bench_bad_input(error, "expected a number that is not negative after eps");
    *text = end;
    return true;
}

static bool read_pairs(BenchProblem *problem, const char *text, int64_t *values, BenchError *error)
{
    const char *keys = problem->driver == BENCH_GNORM ? GNORM_KEYS : CONV_KEYS;
    for (int key = 0; key < KEY_COUNT; key++)
        values[key] = ABSENT;
    for (; *text; text += *text == '_') {
        if (tolower((unsigned char)*text) == 'n') {
            BENCH_APPEND(problem->sizes.name, "%s", text + 1);
            return true;
        }
        char name[8] = "", number[24] = "";
        BENCH_APPEND(name, "%.*s", (int)strcspn(text, "-+.0123456789_"), text);
        if (bench_find_word(name, keys) < 0)
            return bench_bad_input(error, "expected a key (%s) or n and a name at '%.40s'", keys, text);
        text += strlen(name);
        int key = bench_find_word(name, CONV_KEYS);
        if (key < 0) {
            if (!read_epsilon(&text, &problem->sizes.epsilon, error))
                return false;
            continue;
        }
        size_t length = strspn(text, "-+.0123456789");
        BENCH_APPEND(number, "%.*s", (int)length, text);
        text += length;
        bool may_be_zero = key == MB || key >= PAD || (key >= OUT && key < TAPS);
        int64_t value;
        if (!bench_parse_integer(number, may_be_zero ? 0 : 1, INT32_MAX, &value, error))
            return bench_fail_in(error, "%s", name);
        if (values[key] != ABSENT && values[key] != value)
            return bench_bad_input(error, "%s has two values: expected one", name);
        values[key] = value;
    }
    return true;
}

static int64_t or_default(int64_t value, int64_t otherwise)
{
    return value == ABSENT ? otherwise : value;
}

/* `values` starts at the axis's own keys. Values that change nothing, such as sd1, do not add an axis. */
static bool has_axis(const int64_t *values)
{
    return values[IN] > 0 || values[OUT] > 0 || values[TAPS] > 0 || values[STRIDE] > 1 || values[PAD] > 0 ||
           values[DILATION] > 0;
}

static bool derive_axis(BenchDriver driver, const int64_t *values, char letter, BenchAxis *axis,
                        BenchError *error)
{
    axis->in = values[IN];
    if (driver == BENCH_GNORM)
        return true;
    if (values[IN] == ABSENT || values[TAPS] == ABSENT)
        return bench_bad_input(error, "expected both i%c and k%c", letter, letter);
    axis->taps = values[TAPS];
    axis->stride = or_default(values[STRIDE], 1);
    axis->dilation = or_default(values[DILATION], 0) + 1;
    axis->out = values[OUT];
    axis->pad_begin = values[PAD];
    int64_t extent = (axis->taps - 1) * axis->dilation + 1;
    if (extent > INT32_MAX)
        return bench_bad_input(error, "k%c and d%c overflow: expected a window under 2^31", letter, letter);
    if (axis->out <= 0) {
        axis->pad_begin = or_default(axis->pad_begin, 0);
        axis->out = driver == BENCH_CONV ? (axis->in - extent + 2 * axis->pad_begin) / axis->stride + 1
                                         : (axis->in - 1) * axis->stride + extent - 2 * axis->pad_begin;
        if (axis->out < 1 || axis->out > INT32_MAX)
            return bench_bad_input(error, "o%c comes to %" PRId64 ": expected an output from 1 to 2^31 - 1",
                                   letter, axis->out);
    }
    int64_t reach = ((driver == BENCH_CONV ? axis->out : axis->in) - 1) * axis->stride + extent;
    if (reach > INT32_MAX)
        return bench_bad_input(error, "s%c overflows: expected windows that span under 2^31", letter);
    int64_t padding = reach - (driver == BENCH_CONV ? axis->in : axis->out);
    axis->pad_begin = or_default(axis->pad_begin, padding / 2);
    axis->pad_end = padding - axis->pad_begin;
    return true;
}

static bool derive_axes(BenchProblem *problem, const int64_t *values, BenchError *error)
{
    bool has[3] = {has_axis(values), has_axis(values + 1), has_axis(values + 2)};
    if (has[0] && has[1] != has[2])
        return bench_bad_input(error, "with d values, expected both h and w values or neither");
    int first = has[0] ? 0 : has[1] ? 1 : has[2] ? 2 : 3;
    if (first == 3 && problem->driver != BENCH_GNORM)
        return bench_bad_input(error, "expected spatial sizes, such as ih and kh");
    problem->sizes.axis_count = 3 - first;
    for (int i = first; i < 3; i++) {
        int source = has[i] ? i : first;
        if (!derive_axis(problem->driver, values + source, axis_letters[source],
                         &problem->sizes.axes[i - first], error))
            return false;
    }
    return true;
}

static int64_t axis_value(const BenchAxis *axis, int key)
{
    switch (key) {
    case IN: return axis->in;
    case OUT: return axis->out;
    case TAPS: return axis->taps;
    case STRIDE: return axis->stride == 1 ? ABSENT : axis->stride;
    case PAD: return axis->pad_begin; /* a negative one is left out, and derived again */
    default: return axis->dilation == 1 ? ABSENT : axis->dilation - 1;
    }
}

static void print_axes(BenchProblem *problem, int key)
{
    const BenchSizes *sizes = &problem->sizes;
    bool alike = true;
    for (int i = 1; i < sizes->axis_count; i++)
        alike &= memcmp(&sizes->axes[i], &sizes->axes[0], sizeof(BenchAxis)) == 0;
    for (int letter = 0; letter < 3; letter++) {
        int i = letter - (3 - sizes->axis_count);
        if ((i == 0 || (i > 0 && !alike)) && axis_value(&sizes->axes[i], key) >= 0)
            BENCH_APPEND(problem->text, "%c%c%" PRId64, "iokspd"[(key - IN) / 3], axis_letters[letter],
                         axis_value(&sizes->axes[i], key));
    }
}

static void print_pairs(BenchProblem *problem)
{
    const BenchSizes *sizes = &problem->sizes;
    if (sizes->has_groups)
        BENCH_APPEND(problem->text, "g%" PRId64, sizes->groups);
    if (sizes->mb != DEFAULT_MB)
        BENCH_APPEND(problem->text, "mb%" PRId64, sizes->mb);
    BENCH_APPEND(problem->text, "ic%" PRId64, sizes->ic);
    print_axes(problem, IN);
    if (problem->driver != BENCH_GNORM) {
        BENCH_APPEND(problem->text, "oc%" PRId64, sizes->oc);
        for (int key = OUT; key < KEY_COUNT; key += 3)
            print_axes(problem, key);
    } else if (sizes->epsilon != DEFAULT_EPSILON) {
        BENCH_APPEND(problem->text, "eps%.7g", (double)sizes->epsilon);
    }
    if (sizes->name[0])
        BENCH_APPEND(problem->text, "n%s", sizes->name);
}

static bool parse_pairs(BenchProblem *problem, const char *text, BenchError *error)
{
    BenchSizes *sizes = &problem->sizes;
    bool is_norm = problem->driver == BENCH_GNORM;
    int64_t values[KEY_COUNT];
    sizes->epsilon = DEFAULT_EPSILON;
    if (!read_pairs(problem, text, values, error))
        return false;
    if (values[IC] == ABSENT || values[is_norm ? G : OC] == ABSENT)
        return bench_bad_input(error, "expected both ic and %s", is_norm ? "g" : "oc");
    sizes->has_groups = values[G] != ABSENT;
    sizes->groups = or_default(values[G], 1);
    sizes->mb = problem->mb_option ? problem->mb_option : or_default(values[MB], DEFAULT_MB);
    sizes->ic = values[IC];
    sizes->oc = or_default(values[OC], values[IC]);
    if (sizes->ic % sizes->groups || sizes->oc % sizes->groups)
        return bench_bad_input(error, "%s%" PRId64 " is not divisible by g%" PRId64 ": expected whole groups",
                               sizes->ic % sizes->groups ? "ic" : "oc",
                               sizes->ic % sizes->groups ? sizes->ic : sizes->oc, sizes->groups);
    if (!derive_axes(problem, values, error))
        return false;
    print_pairs(problem);
    return true;
}

static bool derive_matmul_dst(BenchSizes *sizes, BenchError *error)
{
    int rank = sizes->src.rank;
    const int64_t *src = sizes->src.sizes, *weights = sizes->weights.sizes;
    if (src[rank - 1] != weights[rank - 2])
        return bench_bad_input(error,
                               "K is %" PRId64 " in src and %" PRId64 " in the weights: expected one K",
                               src[rank - 1], weights[rank - 2]);
    BenchShape dst = sizes->src;
    dst.sizes[rank - 1] = weights[rank - 1];
    for (int d = 0; d < rank - 2; d++) {
        if (src[d] != weights[d] && src[d] != 1 && weights[d] != 1)
            return bench_bad_input(error,
                                   "batch dimension %d is %" PRId64 " in src and %" PRId64
                                   " in the weights, which do not broadcast: expected equal sizes, or a 1",
                                   d, src[d], weights[d]);
        dst.sizes[d] = src[d] == 1 ? weights[d] : src[d];
    }
    for (int d = 0; d < sizes->dst.rank; d++)
        if (sizes->dst.sizes[d] != dst.sizes[d])
            return bench_bad_input(error, "dimension %d of dst is %" PRId64 ": expected %" PRId64, d,
                                   sizes->dst.sizes[d], dst.sizes[d]);
    sizes->dst = dst;
    return true;
}

static bool parse_matmul(BenchProblem *problem, const char *text, BenchError *error)
{
    static const char form[] = "[Bx]MxK:[Bx]KxN[:DST][nNAME]";
    BenchSizes *sizes = &problem->sizes;
    size_t length = strcspn(text, "nN");
    BENCH_APPEND(sizes->name, "%s", text[length] ? text + length + 1 : "");
    BENCH_APPEND(problem->text, "%.*s", (int)(length - (length && text[length - 1] == '_')), text);
    BenchFields fields;
    if (!bench_split(&fields, problem->text, ':', 3, form, error))
        return false;
    if (fields.count < 2)
        return bench_bad_input(error, "expected %s", form);
    if (problem->missing[0]) /* grouped matmul has its own rules */
        return true;
    BenchShape *shapes[] = {&sizes->src, &sizes->weights, &sizes->dst};
    for (int i = 0; i < 3 && i < fields.count; i++) {
        if (!bench_parse_sizes(fields.at[i], shapes[i]->sizes, XEJIT_MAX_RANK, &shapes[i]->rank, error))
            return false;
        if (shapes[i]->rank < 2 || shapes[i]->rank != sizes->src.rank)
            return bench_bad_input(error, "expected %s, all of one rank", form);
    }
    if (sizes->name[0])
        BENCH_APPEND(problem->text, "_n%s", sizes->name);
    if (sizes->src.rank <= XEJIT_MAX_RANK)
        return derive_matmul_dst(sizes, error);
    bench_lacks(problem, "more than %d batch dimensions", XEJIT_MAX_RANK - 2);
    return true;
}

bool bench_parse_problem_string(BenchProblem *problem, const char *text, BenchError *error)
{
    problem->sizes = (BenchSizes){0};
    problem->text[0] = '\0';
    if (strcspn(text, "nN") >= sizeof problem->text / 4)
        return bench_bad_input(error, "expected sizes of under %zu characters", sizeof problem->text / 4);
    return (problem->driver == BENCH_MATMUL ? parse_matmul : parse_pairs)(problem, text, error);
}
