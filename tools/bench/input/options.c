#include "input/options.h"

#include "input/attributes.h"
#include "input/sizes.h"
#include "input/tag.h"

#include <ctype.h>
#include <string.h>

enum { SRC = XEJIT_ARG_SRC, WEIGHTS = XEJIT_ARG_WEIGHTS, BIAS = XEJIT_ARG_BIAS, DST = XEJIT_ARG_DST };

static bool parse_dir(BenchProblem *problem, const char *text, BenchError *error)
{
    int index;
    const char *choices =
        problem->driver == BENCH_GNORM ? "FWD_I|FWD_D|BWD_D|BWD_DW" : "FWD_I|FWD_D|FWD_B|BWD_D|BWD_W|BWD_WB";
    if (!bench_parse_choice(text, choices, &index, error))
        return false;
    for (int dir = 0; dir < BENCH_DIR_COUNT; dir++)
        if (bench_find_word(text, bench_dir_names[dir]) == 0)
            problem->dir = (BenchDir)dir;
    return true;
}

static bool parse_types(BenchProblem *problem, const char *text, BenchError *error)
{
    bool is_norm = problem->driver == BENCH_GNORM;
    const char *form = is_norm ? "one type, or SRC:DST" : "one type, or SRC:WEI:DST";
    int full = is_norm ? 2 : 3;
    BenchFields fields;
    if (!bench_split(&fields, text, ':', full, form, error))
        return false;
    if (fields.count != 1 && fields.count != full)
        return bench_bad_input(error, "expected %s, not '%.100s'", form, text);
    return bench_parse_type(problem, fields.at[0], &problem->types[SRC], error) &&
           bench_parse_type(problem, fields.at[fields.count / 2], &problem->types[WEIGHTS], error) &&
           bench_parse_type(problem, fields.at[fields.count - 1], &problem->types[DST], error);
}

/* The older spelling of --dt: "f32" or "u8s8s32". */
static bool parse_cfg(BenchProblem *problem, const char *text, BenchError *error)
{
    char types[64] = "";
    for (const char *at = text; *at; at++) {
        bool starts_type = at > text && isdigit((unsigned char)at[-1]) && isalpha((unsigned char)*at);
        BENCH_APPEND(types, "%s%c", starts_type ? ":" : "", *at);
    }
    return parse_types(problem, types, error);
}

static bool parse_bias_type(BenchProblem *problem, const char *text, BenchError *error)
{
    return bench_find_word(text, "undef") == 0 ||
           bench_parse_type(problem, text, &problem->types[BIAS], error);
}

static bool parse_bias_mask(BenchProblem *problem, const char *text, BenchError *error)
{
    int64_t mask;
    if (!bench_parse_integer(text, 0, INT32_MAX, &mask, error))
        return false;
    problem->bias_mask = (int)mask;
    return true;
}

static bool parse_src_tag(BenchProblem *problem, const char *text, BenchError *error)
{
    return bench_parse_tag(text, problem->layouts[SRC].tag, error);
}

static bool parse_weights_tag(BenchProblem *problem, const char *text, BenchError *error)
{
    return bench_parse_tag(text, problem->layouts[WEIGHTS].tag, error);
}

static bool parse_dst_tag(BenchProblem *problem, const char *text, BenchError *error)
{
    return bench_parse_tag(text, problem->layouts[DST].tag, error);
}

static bool parse_norm_tags(BenchProblem *problem, const char *text, BenchError *error)
{
    BenchFields fields;
    return bench_split(&fields, text, ':', 2, "SRC[:DST]", error) &&
           parse_src_tag(problem, fields.at[0], error) &&
           (fields.count < 2 || parse_dst_tag(problem, fields.at[1], error));
}

static bool parse_strides(BenchProblem *problem, const char *text, BenchError *error)
{
    static const char form[] = "SRC:WEI:DST, such as 4x1::";
    BenchFields fields;
    if (!bench_split(&fields, text, ':', 3, form, error))
        return false;
    if (fields.count != 3)
        return bench_bad_input(error, "expected %s, not '%.100s'", form, text);
    return bench_parse_strides(fields.at[0], &problem->layouts[SRC], error) &&
           bench_parse_strides(fields.at[1], &problem->layouts[WEIGHTS], error) &&
           bench_parse_strides(fields.at[2], &problem->layouts[DST], error);
}

/* Sizes are always run-time values, so the masks change nothing. */
static bool parse_runtime_masks(BenchProblem *problem, const char *text, BenchError *error)
{
    (void)problem;
    BenchFields fields;
    int64_t mask;
    if (!bench_split(&fields, text, ':', 2, "SRC:WEI", error))
        return false;
    for (int i = 0; i < fields.count; i++)
        if (fields.at[i][0] && !bench_parse_integer(fields.at[i], 0, INT32_MAX, &mask, error))
            return false;
    return true;
}

static bool parse_algorithm(BenchProblem *problem, const char *text, BenchError *error)
{
    const char *name = strcasestr(text, "convolution_");
    int index;
    if (!bench_parse_choice(name ? name + strlen("convolution_") : text, "direct|auto|wino|winograd", &index,
                            error))
        return false;
    if (index >= 2)
        bench_lacks(problem, "the Winograd algorithm");
    return true;
}

static bool parse_norm_flags(BenchProblem *problem, const char *text, BenchError *error)
{
    for (const char *at = text; *at; at++) {
        switch (toupper((unsigned char)*at)) {
        case 'G': problem->norm_flags |= XEJIT_NORM_GIVEN_STATISTICS; break;
        case 'C': problem->norm_flags |= XEJIT_NORM_SCALE; break;
        case 'H': problem->norm_flags |= XEJIT_NORM_SHIFT; break;
        default: return bench_bad_input(error, "expected letters out of G, C and H, not '%.100s'", text);
        }
    }
    return true;
}

static bool parse_in_place(BenchProblem *problem, const char *text, BenchError *error)
{
    return bench_parse_bool(text, &problem->in_place, error);
}

static bool parse_fpmath(BenchProblem *problem, const char *text, BenchError *error)
{
    static const xejit_type modes[] = {XEJIT_F32, XEJIT_TF32, XEJIT_BF16, XEJIT_F16, XEJIT_BF16};
    BenchFields fields;
    int index;
    bool to_integers;
    if (!bench_split(&fields, text, ':', 2, "MODE[:true]", error) ||
        !bench_parse_choice(fields.at[0], "strict|tf32|bf16|f16|any", &index, error))
        return false;
    problem->fpmath = modes[index];
    return fields.count < 2 || bench_parse_bool(fields.at[1], &to_integers, error);
}

/* Accumulating in 32 bits meets every mode but the one that asks for f16. */
static bool parse_accumulation(BenchProblem *problem, const char *text, BenchError *error)
{
    int index;
    if (!bench_parse_choice(text, "f16|strict|relaxed|any|f32|s32", &index, error))
        return false;
    if (index == 0)
        bench_lacks(problem, "accumulation in f16");
    return true;
}

static bool parse_rounding(BenchProblem *problem, const char *text, BenchError *error)
{
    BenchFields entries, fields;
    if (!bench_split(&entries, text, '+', 3, "at most three entries", error))
        return false;
    for (int i = 0; i < entries.count; i++) {
        int arg, mode;
        if (!bench_split(&fields, entries.at[i], ':', 2, "ARG:MODE", error) ||
            !bench_parse_choice(fields.at[0], "dst|diff_src|diff_wei|diff_weights", &arg, error) ||
            !bench_parse_choice(fields.at[1], "environment|stochastic", &mode, error))
            return false;
        if (mode)
            bench_lacks(problem, "stochastic rounding");
    }
    return true;
}

static bool parse_scratchpad(BenchProblem *problem, const char *text, BenchError *error)
{
    int index;
    if (!bench_parse_choice(text, "library|user", &index, error))
        return false;
    problem->user_scratch = index;
    return true;
}

/* Results are always deterministic. */
static bool parse_deterministic(BenchProblem *problem, const char *text, BenchError *error)
{
    (void)problem;
    bool wanted;
    return bench_parse_bool(text, &wanted, error);
}

static bool parse_batch_invariant(BenchProblem *problem, const char *text, BenchError *error)
{
    return bench_parse_bool(text, &problem->batch_invariant, error);
}

static bool parse_offset(BenchProblem *problem, const char *text, BenchError *error)
{
    BenchFields fields;
    if (!bench_split(&fields, text, ':', 2, "[TENSOR:]COUNT[B]", error))
        return false;
    char *count = fields.at[fields.count - 1];
    size_t length = strlen(count);
    BenchOffset offset = {.in_bytes = length && toupper((unsigned char)count[length - 1]) == 'B'};
    count[length - offset.in_bytes] = '\0';
    if (!bench_parse_integer(count, 0, INT64_C(1) << 40, &offset.count, error))
        return false;
    bool found = false;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        if (bench_arg_name(arg) &&
            (fields.count == 1 || bench_find_word(fields.at[0], bench_arg_name(arg)) == 0)) {
            problem->offsets[arg] = offset;
            found = true;
        }
    }
    return found || bench_bad_input(error, "expected a tensor such as src, wei or diff_dst, not '%.100s'",
                                    fields.at[0]);
}

static bool parse_offsets(BenchProblem *problem, const char *text, BenchError *error)
{
    BenchFields entries;
    if (!bench_split(&entries, text, '+', BENCH_MAX_FIELDS, "an entry for each tensor", error))
        return false;
    for (int i = 0; i < entries.count; i++)
        if (!parse_offset(problem, entries.at[i], error))
            return false;
    return true;
}

static bool parse_infinities(BenchProblem *problem, const char *text, BenchError *error)
{
    static const int roles[] = {SRC, WEIGHTS, DST};
    BenchFields entries;
    if (!bench_split(&entries, text, '+', 3, "src, wei or dst, joined by +", error))
        return false;
    for (int i = 0, index; i < entries.count; i++) {
        if (!bench_parse_choice(entries.at[i], "src|wei|dst", &index, error))
            return false;
        problem->has_infinities[roles[index]] = true;
    }
    return true;
}

static bool parse_mb(BenchProblem *problem, const char *text, BenchError *error)
{
    return bench_parse_integer(text, 0, INT32_MAX, &problem->mb_option, error);
}

/* ---- The table ---- */

enum {
    CONV = 1 << BENCH_CONV | 1 << BENCH_DECONV,
    MATMUL = 1 << BENCH_MATMUL,
    GNORM = 1 << BENCH_GNORM,
    ALL = CONV | MATMUL | GNORM
};

/* How a repro line spells a value. */
typedef enum Spelling { AS_TYPED, LOWER, UPPER, TYPE_LIST, HIDDEN } Spelling;

typedef struct Option {
    const char *name;
    unsigned drivers;
    bool (*parse)(BenchProblem *problem, const char *text, BenchError *error); /* NULL: xejit lacks it */
    Spelling spelling;
    const char *defaults; /* the spellings of the default */
    const char *help;     /* or the name of the missing feature */
} Option;

/* Outermost first in the cross product. */
static const Option table[] = {
    {"dir", CONV, parse_dir, UPPER, "FWD_B", "FWD_I, FWD_D, FWD_B, BWD_D, BWD_W or BWD_WB"},
    {"dir", GNORM, parse_dir, UPPER, "FWD_D", "FWD_I, FWD_D, BWD_D or BWD_DW"},
    {"dt", ALL, parse_types, TYPE_LIST, "f32|f32:f32|f32:f32:f32",
     "f32, bf16, f16, s32, s8 or u8; one, or SRC:WEI:DST (gnorm: SRC:DST)"},
    {"cfg", CONV | MATMUL, parse_cfg, LOWER, "", "the older spelling of --dt, such as u8s8f32"},
    {"bia-dt", CONV | MATMUL, parse_bias_type, LOWER, "undef", "the bias's type; undef for none"},
    {"bia_mask", MATMUL, parse_bias_mask, AS_TYPED, "2", "bit d set: the bias varies along dimension d"},
    {"stag", CONV | MATMUL, parse_src_tag, AS_TYPED, "any", "src's layout: any, abx, axb, nhwc, aBx16b..."},
    {"wtag", CONV | MATMUL, parse_weights_tag, AS_TYPED, "any", "the weights' layout"},
    {"dtag", CONV | MATMUL, parse_dst_tag, AS_TYPED, "any", "dst's layout"},
    {"tag", GNORM, parse_norm_tags, AS_TYPED, "abx|abx:any", "layouts, as SRC[:DST]"},
    {"strides", CONV | MATMUL, parse_strides, AS_TYPED, "::", "SRC:WEI:DST in elements, such as 8x1::"},
    {"runtime_dims_masks", MATMUL, parse_runtime_masks, AS_TYPED, "0|0:0",
     "accepted: sizes are always run-time"},
    {"alg", CONV, parse_algorithm, LOWER, "direct|convolution_direct|deconvolution_direct", "direct or auto"},
    {"flags", GNORM, parse_norm_flags, UPPER, "", "G given statistics, C scale, H shift"},
    {"inplace", GNORM, parse_in_place, LOWER, "false|0", "true: the output overwrites the input"},
    {"attr-scales", ALL, bench_parse_scales, LOWER, "",
     "ARG:common:VALUE[:TYPE] or ARG:MASK[:TYPE], joined by +"},
    {"attr-zero-points", ALL, bench_parse_zero_points, LOWER, "", "as --attr-scales"},
    {"attr-post-ops", ALL, bench_parse_post_ops, AS_TYPED, "", "such as sum:0.5+relu+add:f32:per_oc"},
    {"attr-scratchpad", ALL, parse_scratchpad, LOWER, "library",
     "library, or user to pass scratch memory in"},
    {"attr-fpmath", ALL, parse_fpmath, LOWER, "strict|strict:false", "strict, tf32, bf16 or f16"},
    {"attr-acc-mode", ALL, parse_accumulation, LOWER, "strict", "accepted: sums always have 32 bits"},
    {"attr-rounding-mode", ALL, parse_rounding, LOWER, "", "accepted: ARG:environment"},
    {"attr-deterministic", ALL, parse_deterministic, LOWER, "false|0", "accepted: results always are"},
    {"attr-batch-invariant", ALL, parse_batch_invariant, LOWER, "false|0",
     "true: the bits do not depend on the batch size"},
    {"attr-dropout", ALL, NULL, AS_TYPED, "0", "dropout"},
    {"attr-precomputed-reductions", ALL, NULL, AS_TYPED, "", "precomputed reductions"},
    {"attr-oscale", ALL, NULL, AS_TYPED, "", "output scales of oneDNN 2; use --attr-scales"},
    {"encoding", MATMUL, NULL, AS_TYPED, "::", "sparse encodings"},
    {"grouped", MATMUL, NULL, AS_TYPED, "", "grouped matmul"},
    {"offset", ALL, parse_offsets, AS_TYPED, "0", "moves pointers: [TENSOR:]ELEMENTS or BYTESB, joined by +"},
    {"infinities", ALL, parse_infinities, LOWER, "",
     "scatters infinities and NaN over these inputs: src, wei or dst, joined by +"},
    {"mb", CONV | GNORM, parse_mb, HIDDEN, "0", "overrides the batch size, unless 0"},
};

_Static_assert(BENCH_COUNT(table) <= BENCH_MAX_OPTIONS, "BenchOptions has a list for each row");

static void set_defaults(BenchProblem *problem, BenchDriver driver)
{
    memset(problem, 0, sizeof *problem);
    problem->driver = driver;
    problem->dir = driver == BENCH_CONV || driver == BENCH_DECONV ? BENCH_FWD_B : BENCH_FWD_D;
    problem->types[SRC] = problem->types[WEIGHTS] = problem->types[DST] = problem->fpmath = XEJIT_F32;
    problem->bias_mask = 2;
    for (int role = SRC; role <= DST; role++)
        BENCH_APPEND(problem->layouts[role].tag, "%s", driver == BENCH_GNORM && role == SRC ? "abx" : "any");
}

static void note_in_repro(BenchProblem *problem, const Option *option, char *item)
{
    if (option->spelling == HIDDEN || bench_find_word(item, option->defaults) >= 0)
        return;
    for (char *at = item; *at && option->spelling != AS_TYPED; at++)
        *at = (char)(option->spelling == UPPER ? toupper((unsigned char)*at) : tolower((unsigned char)*at));
    BENCH_APPEND(problem->options, "--%s=%s", option->name, item);
    if (option->spelling == TYPE_LIST && !strchr(item, ':'))
        for (int i = problem->driver == BENCH_GNORM; i < 2; i++)
            BENCH_APPEND(problem->options, ":%s", item);
    BENCH_APPEND(problem->options, " ");
}

/* Applies the first item of `list`. */
static bool apply_item(BenchProblem *problem, const Option *option, const char *list, BenchError *error)
{
    char item[BENCH_MAX_ITEM];
    size_t length = strcspn(list, ",");
    if (length == 0)
        return true;
    if (length >= sizeof item)
        return bench_bad_input(error, "expected a value of at most %zu characters", sizeof item - 1);
    memcpy(item, list, length);
    item[length] = '\0';
    if (option->parse && !option->parse(problem, item, error))
        return false;
    if (!option->parse && bench_find_word(item, option->defaults) < 0)
        bench_lacks(problem, "%s", option->help);
    note_in_repro(problem, option, item);
    return true;
}

static const char *next_item(const char *list)
{
    const char *comma = list ? strchr(list, ',') : NULL;
    return comma ? comma + 1 : NULL;
}

/* benchdnn has changed some names from '_' to '-'. */
static bool same_name(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("-_", *a) && strchr("-_", *b)))
            return false;
    return *a == *b;
}

bool bench_set_option(BenchOptions *options, const char *name, const char *list, BenchError *error)
{
    bool is_known = false;
    for (size_t i = 0; i < BENCH_COUNT(table); i++) {
        if (!same_name(name, table[i].name))
            continue;
        is_known = true;
        if (!(table[i].drivers >> options->driver & 1))
            continue;
        if (!list)
            return bench_bad_input(error, "expected --%s=VALUE", name);
        for (const char *item = list; item; item = next_item(item)) {
            BenchProblem problem;
            set_defaults(&problem, options->driver);
            if (!apply_item(&problem, &table[i], item, error))
                return false;
        }
        options->lists[i] = list;
        return true;
    }
    if (is_known)
        return bench_bad_input(error, "--%s has no such option: expected another driver before it",
                               bench_driver_names[options->driver]);
    return bench_bad_input(error, "unknown option: expected one that --help lists");
}

bool bench_change_driver(BenchOptions *options, BenchDriver driver, BenchError *error)
{
    BenchOptions before = *options;
    *options = (BenchOptions){.driver = driver};
    for (size_t i = 0; i < BENCH_COUNT(table); i++)
        if (before.lists[i] && !bench_set_option(options, table[i].name, before.lists[i], error))
            return bench_fail_in(error, "--%s", table[i].name);
    return true;
}

/* Takes the first item of each list. */
static bool build_problem(BenchProblem *problem, const BenchOptions *options, const char *text,
                          BenchError *error)
{
    set_defaults(problem, options->driver);
    for (size_t i = 0; i < BENCH_COUNT(table); i++)
        if (options->lists[i] && !apply_item(problem, &table[i], options->lists[i], error))
            return false;
    return bench_parse_problem_string(problem, text, error);
}

bool bench_check_problem_string(const BenchOptions *options, const char *text, BenchError *error)
{
    BenchProblem problem;
    if (!build_problem(&problem, options, text, error))
        return false;
    /* A layout that does not suit the sizes is a flaw of one case, and the others still run. */
    return problem.missing[0] ||
           (build_problem(&problem, &(BenchOptions){.driver = options->driver}, text, error) &&
            bench_derive_tensors(&problem, error));
}

/* Steps to the next combination, innermost option first. */
static bool advance(BenchOptions *cursor, const BenchOptions *options)
{
    for (size_t i = BENCH_COUNT(table); i-- > 0;) {
        const char *next = next_item(cursor->lists[i]);
        cursor->lists[i] = next ? next : options->lists[i];
        if (next)
            return true;
    }
    return false;
}

bool bench_for_each_case(const BenchOptions *options, const char *text, BenchCaseVisitor *visit,
                         void *context, BenchError *error)
{
    BenchOptions cursor = *options;
    do {
        BenchProblem problem;
        if (!build_problem(&problem, &cursor, text, error))
            return false;
        BenchError flaw;
        if (!visit(context, &problem, bench_derive_tensors(&problem, &flaw) ? NULL : &flaw, error))
            return false;
    } while (advance(&cursor, options));
    return true;
}

void bench_print_option_help(FILE *out)
{
    for (size_t i = 0; i < BENCH_COUNT(table); i++) {
        const Option *option = &table[i];
        if (!option->parse)
            continue;
        char drivers[32] = "";
        for (int driver = 0; driver < BENCH_DRIVER_COUNT && option->drivers != ALL; driver++)
            if (option->drivers >> driver & 1)
                BENCH_APPEND(drivers, "%s%s", drivers[0] ? ", " : " [", bench_driver_names[driver]);
        fprintf(out, "  --%-22s %s%s%s\n", option->name, option->help, drivers, drivers[0] ? "]" : "");
    }
}
