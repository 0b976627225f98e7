#include "calibrate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const DataType data_types[] = {
    {"f16", 2, 1}, {"bf16", 2, 2}, {"f32", 4, 3}, {"s8", 1, 5}, {"u8", 1, 6}};

static const struct {
    const char *name;
    Dim dim;
} dim_names[] = {{"g", DIM_G},  {"mb", DIM_MB}, {"ic", DIM_IC}, {"oc", DIM_OC},
                 {"ow", DIM_W}, {"iw", DIM_W},  {"kh", DIM_KH}, {"kw", DIM_KW}};

static const unsigned reduced_dims[] = {[FORWARD] = 1U << DIM_IC | 1U << DIM_KH | 1U << DIM_KW,
                                        [BACKWARD_DATA] = 1U << DIM_OC | 1U << DIM_KH | 1U << DIM_KW,
                                        [BACKWARD_WEIGHTS] = 1U << DIM_MB | 1U << DIM_H | 1U << DIM_W};

/* The range of the fits, and the device that they assume. */
static const double MOST_OPERATIONS = 1e10, MOST_BYTES = 1e8;
enum { CORES = 64, DPAS_THREADS = 32, MAD_THREADS = 64, LARGEST_TILE = 2048 };

static bool starts_with(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0;
}

/* What follows " key=", or an empty text. */
static const char *value_of(const char *descriptor, const char *key)
{
    for (const char *at = descriptor; (at = strstr(at, key)); at++)
        if ((at == descriptor || at[-1] == ' ') && at[strlen(key)] == '=')
            return at + strlen(key) + 1;
    return "";
}

/* Reads "ic16oc32", or with a mark of "@" the multiples in "kd1oc@64". Other dimensions are passed over. */
static bool parse_sizes(const char *text, const char *mark, int64_t *sizes)
{
    for (unsigned dim = 0; dim < DIM_COUNT; dim++)
        sizes[dim] = 1;
    while (*text && *text != ' ') {
        size_t length = strcspn(text, "0123456789 ");
        char *end;
        long size = strtol(text + length, &end, 10);
        if (end == text + length || size < 0 || size > LARGEST_TILE || (size == 0 && !*mark))
            return false;
        for (size_t i = 0; i < sizeof dim_names / sizeof *dim_names; i++)
            if (size && length == strlen(dim_names[i].name) + strlen(mark) &&
                starts_with(text, dim_names[i].name) && starts_with(text + length - strlen(mark), mark))
                sizes[dim_names[i].dim] = size;
        text = end;
    }
    return true;
}

const char *parse_descriptor(const char *text, Plan *plan)
{
    size_t length = strcspn(text, "\t\n");
    if (length >= sizeof plan->descriptor)
        return "the descriptor is too long";
    *plan = (Plan){0};
    text = memcpy(plan->descriptor, text, length);
    const char *prop = value_of(text, "prop");
    if (!starts_with(prop, "fwd") && !starts_with(prop, "bwd_d") && !starts_with(prop, "bwd_w"))
        return "prop is not fwd, bwd_d or bwd_w";
    plan->direction = *prop == 'f' ? FORWARD : starts_with(prop, "bwd_d") ? BACKWARD_DATA : BACKWARD_WEIGHTS;
    plan->depthwise = *value_of(text, "dw") == '1';
    plan->block_2d = *value_of(text, "2d") == '1';
    plan->dpas = starts_with(value_of(text, "fma"), "dpas");
    static const char *const tensor_keys[TENSOR_COUNT] = {"src", "wei", "dst"};
    for (unsigned tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        const char *type = strchr(value_of(text, tensor_keys[tensor]), ':');
        for (size_t i = 0; type && i < sizeof data_types / sizeof *data_types; i++)
            if (starts_with(type + 1, data_types[i].name))
                plan->types[tensor] = &data_types[i];
        if (!plan->types[tensor])
            return "src, wei and dst each need TAG:TYPE, with a type of f16, bf16, f32, s8 or u8";
    }
    if (!parse_sizes(value_of(text, "iter"), "", plan->iter) ||
        !parse_sizes(value_of(text, "tg"), "", plan->threads) ||
        !parse_sizes(value_of(text, "spec"), "@", plan->multiple))
        return "iter, tg or spec is not a list of names and sizes";
    return NULL;
}

const char *parse_plan(const char *line, Plan *plan)
{
    const char *error = parse_descriptor(line, plan);
    double *coefficients[] = {&plan->t0, &plan->a_kl, &plan->b_kl, &plan->a_wp, &plan->b_wp};
    line += strcspn(line, "\t");
    for (size_t i = 0; !error && i < sizeof coefficients / sizeof *coefficients; i++) {
        char *end;
        *coefficients[i] = strtod(line, &end);
        if (!(*coefficients[i] > 0))
            error = "five positive coefficients must follow the descriptor, after tabs";
        line = end;
    }
    return error;
}

static int64_t random_between(uint64_t *seed, int64_t low, int64_t high)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return low + (int64_t)(*seed >> 33) % (high - low + 1);
}

/* Small, middling and large sizes are equally likely, as they were for the fits. Returns 0 if none fits. */
static int64_t draw_size(uint64_t *seed, int64_t tile, const int64_t bounds[4])
{
    int64_t band = random_between(seed, 0, 2);
    int64_t low = bounds[band] / tile + 1, high = bounds[band + 1] / tile;
    return low <= high ? tile * random_between(seed, low, high) : 0;
}

double problem_operations(const Problem *problem)
{
    double operations = 2;
    for (unsigned dim = 0; dim < DIM_COUNT; dim++)
        operations *= (double)problem->size[dim];
    return operations;
}

static double problem_bytes(const Plan *plan, const Problem *problem)
{
    const int64_t *size = problem->size;
    int64_t pixels = size[DIM_MB] * size[DIM_H] * size[DIM_W], taps = size[DIM_KH] * size[DIM_KW];
    return (double)(size[DIM_G] * (pixels * size[DIM_IC] * plan->types[SRC]->bytes +
                                   pixels * size[DIM_OC] * plan->types[DST]->bytes +
                                   taps * size[DIM_IC] * size[DIM_OC] * plan->types[WEI]->bytes));
}

/* A 2D surface is at least 64 bytes wide. Where its rows run over mb, each pixel is an aligned base. */
static bool suits_messages(const Plan *plan, const Problem *problem)
{
    int64_t src = problem->size[DIM_IC] * plan->types[SRC]->bytes;
    int64_t dst = problem->size[DIM_OC] * plan->types[DST]->bytes;
    if (!plan->block_2d || plan->iter[DIM_KW] > 1)
        return true;
    return plan->iter[DIM_MB] > 1 ? src % 64 == 0 && dst % 64 == 0 : src >= 64 && dst >= 64;
}

bool draw_problem(const Plan *plan, uint64_t *seed, Problem *problem)
{
    static const int64_t batches[] = {0, 1, 16, 128}, extents[] = {0, 64, 512, 2048},
                         groups[] = {1, 171, 341, 512};
    for (int attempt = 0; attempt < 100000; attempt++) {
        for (unsigned dim = 0; dim < DIM_COUNT; dim++) {
            int64_t tile = plan->iter[dim] * plan->threads[dim];
            tile = tile > plan->multiple[dim] ? tile : plan->multiple[dim];
            bool varies = dim == DIM_MB || dim == DIM_W ||
                          (plan->depthwise ? dim == DIM_G : dim == DIM_IC || dim == DIM_OC);
            problem->size[dim] = varies ? draw_size(seed, tile,
                                                    dim == DIM_MB  ? batches
                                                    : dim == DIM_G ? groups
                                                                   : extents)
                                        : tile;
        }
        double operations = problem_operations(problem);
        if (operations > 0 && operations <= MOST_OPERATIONS && problem_bytes(plan, problem) <= MOST_BYTES &&
            suits_messages(plan, problem))
            return true;
    }
    return false;
}

double fitted_nanoseconds(const Plan *plan, const Problem *problem)
{
    double iterations = 1, groups = 1, threads = 1;
    for (unsigned dim = 0; dim < DIM_COUNT; dim++) {
        double tiles = ceil((double)problem->size[dim] / (double)(plan->iter[dim] * plan->threads[dim]));
        *(reduced_dims[plan->direction] >> dim & 1 ? &iterations : &groups) *= tiles;
        threads *= (double)plan->threads[dim];
    }
    double waves = groups / (CORES * floor((plan->dpas ? DPAS_THREADS : MAD_THREADS) / threads));
    double whole = ceil(waves), part = 1 - (whole - waves);
    return plan->t0 * iterations * (1 + 1 / (plan->a_kl * pow(iterations, plan->b_kl))) *
           (whole + part * (1 - 1 / (plan->a_wp * pow(whole, plan->b_wp))));
}

void print_problem(const Problem *problem, FILE *file)
{
    const int64_t *size = problem->size;
    fprintf(file, "g%dmb%dic%dih%diw%doc%dkh%dkw%d", (int)size[DIM_G], (int)size[DIM_MB],
            (int)(size[DIM_G] * size[DIM_IC]), (int)size[DIM_H], (int)size[DIM_W],
            (int)(size[DIM_G] * size[DIM_OC]), (int)size[DIM_KH], (int)size[DIM_KW]);
}
