#include "run/perf_line.h"

#include <inttypes.h>
#include <string.h>

#define TEXT_FIELDS \
    "engine|impl|name|prb|desc|driver|idx|mb|dir|alg|bia_dt|sdt|cfg|dt|ddt|stag|tag|wtag|dtag|flags|attr"
enum {
    ENGINE,
    IMPL,
    NAME,
    PRB,
    DESC,
    DRIVER,
    IDX,
    MB,
    DIR,
    ALG,
    BIA_DT,
    SDT,
    CFG,
    DT,
    DDT,
    STAG,
    TAG,
    WTAG,
    DTAG,
    FLAGS,
    ATTR
};

#define NUMBER_FIELDS "time|ops|flops|ibytes|obytes|iobytes|bw|ctime|cptime|cpdtime"
enum { TIME, OPS, FLOPS, IBYTES, OBYTES, IOBYTES, BW, CTIME, CPTIME, CPDTIME };

typedef struct Field {
    int text, number; /* one of them is not negative */
    char statistic;
    double unit;
    size_t length; /* with both percent signs */
} Field;

const char *bench_perf_template(const char *text)
{
    if (!text || !*text || strcmp(text, "def") == 0)
        return "perf,%engine%,%impl%,%name%,%prb%,%Gops%,%+ctime%,%-time%,%-Gflops%,%0time%,%0Gflops%";
    if (strcmp(text, "csv") == 0)
        return "perf,%engine%,%impl%,%name%,%dir%,%sdt%,%stag%,%wtag%,%dtag%,%alg%,%attr%,%desc%,%Gops%,%+"
               "ctime%,"
               "%-time%,%-Gflops%,%0time%,%0Gflops%";
    return text;
}

/* `text` is at a percent sign. */
static bool parse_field(const char *text, Field *field)
{
    size_t length = strcspn(text + 1, "%");
    char buffer[24] = "", *name = buffer;
    BENCH_APPEND(buffer, "%.*s", (int)length, text + 1);
    *field = (Field){bench_find_word(name, TEXT_FIELDS), -1, '-', 1, length + 2};
    if (*name && strchr("-0+", *name))
        field->statistic = *name++;
    if (*name && strchr("KMG", *name)) {
        field->unit = *name == 'K' ? 1e3 : *name == 'M' ? 1e6 : 1e9;
        name++;
    }
    field->number = bench_find_word(name, NUMBER_FIELDS);
    return text[length + 1] == '%' && (field->text >= 0 || field->number >= 0);
}

bool bench_check_perf_template(const char *text, BenchError *error)
{
    Field field;
    for (; (text = strchr(text, '%')); text += field.length)
        if (!parse_field(text, &field))
            return bench_bad_input(
                error, "at '%.20s', expected one of " TEXT_FIELDS "|" NUMBER_FIELDS " between percent signs",
                text);
    return true;
}

static double bytes_moved(const BenchProblem *problem, bool written)
{
    double bytes = 0;
    for (int arg = 0; arg < BENCH_ARG_COUNT; arg++) {
        const BenchTensor *tensor = &problem->tensors[arg];
        if (written ? tensor->is_output : bench_input_type(problem, arg) != XEJIT_TYPE_NONE)
            bytes += (double)bench_element_count(&tensor->shape) * (double)bench_types[tensor->type].bytes;
    }
    return bytes;
}

static double number_of(const Field *field, const BenchProblem *problem, const BenchResult *result)
{
    double time = field->statistic == '-'   ? result->least_time
                  : field->statistic == '0' ? result->mean_time
                                            : result->most_time;
    double per_second = time > 0 ? 1e3 / time : 0;
    switch (field->number) {
    case TIME: return time;
    case OPS: return bench_operation_count(problem);
    case FLOPS: return bench_operation_count(problem) * per_second;
    case IBYTES: return bytes_moved(problem, false);
    case OBYTES: return bytes_moved(problem, true);
    case IOBYTES: return bytes_moved(problem, false) + bytes_moved(problem, true);
    case BW: return (bytes_moved(problem, false) + bytes_moved(problem, true)) * per_second;
    case CPDTIME: return 0; /* creation is one step */
    default: return result->phase_times[BENCH_CREATE];
    }
}

static void print_types(FILE *out, const BenchProblem *problem)
{
    fprintf(out, "%s:", bench_types[problem->types[XEJIT_ARG_SRC]].name);
    if (problem->driver != BENCH_GNORM)
        fprintf(out, "%s:", bench_types[problem->types[XEJIT_ARG_WEIGHTS]].name);
    fputs(bench_types[problem->types[XEJIT_ARG_DST]].name, out);
}

static void print_options(FILE *out, const BenchProblem *problem, const char *prefix, bool with_names)
{
    const char *separator = "";
    for (const char *at = problem->options; (at = strstr(at, prefix)); separator = " ") {
        at += with_names ? 0 : strlen(prefix);
        size_t length = strcspn(at, " ");
        fprintf(out, "%s%.*s", separator, (int)length, at);
        at += length;
    }
}

static void print_text(FILE *out, int field, const BenchPerfFacts *facts)
{
    const BenchProblem *problem = facts->problem;
    switch (field) {
    case ENGINE: fputs(facts->engine, out); break;
    case IMPL: fputs(facts->result->implementation, out); break;
    case NAME: fputs(problem->sizes.name, out); break;
    case PRB: fputs(facts->repro, out); break;
    case DESC: fputs(problem->text, out); break;
    case DRIVER: fputs(bench_driver_names[problem->driver], out); break;
    case IDX: fprintf(out, "%" PRId64, facts->index); break;
    case MB: fprintf(out, "%" PRId64, problem->mb_option); break;
    case DIR: fputs(bench_dir_names[problem->dir], out); break;
    case ALG: fputs("direct", out); break;
    case BIA_DT: fputs(bench_types[problem->tensors[problem->roles[XEJIT_ARG_BIAS]].type].name, out); break;
    case DDT: fputs(bench_types[problem->types[XEJIT_ARG_DST]].name, out); break;
    case STAG:
    case TAG: fputs(problem->layouts[XEJIT_ARG_SRC].tag, out); break;
    case WTAG: fputs(problem->layouts[XEJIT_ARG_WEIGHTS].tag, out); break;
    case DTAG: fputs(problem->layouts[XEJIT_ARG_DST].tag, out); break;
    case FLAGS: print_options(out, problem, "--flags=", false); break;
    case ATTR: print_options(out, problem, "--attr-", true); break;
    default: print_types(out, problem); break;
    }
}

void bench_print_perf_line(FILE *out, const char *text, const BenchPerfFacts *facts)
{
    for (text = bench_perf_template(text); *text;) {
        Field field;
        if (*text != '%' || !parse_field(text, &field)) {
            fputc(*text++, out);
            continue;
        }
        if (field.text >= 0)
            print_text(out, field.text, facts);
        else
            fprintf(out, "%g", number_of(&field, facts->problem, facts->result) / field.unit);
        text += field.length;
    }
    fputc('\n', out);
}
