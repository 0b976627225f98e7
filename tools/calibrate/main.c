#include "calibrate.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: xejit-calibrate [--problems=N] [--seed=N] [--samples=FILE] [--plot=FILE] PLANS.tsv LIBDNNL\n"
    "Times oneDNN's v2 plans on the simulator, and compares with oneDNN's fits to hardware.\n"
    "  PLANS.tsv       a header, then a plan a line: descriptor, T0_ns, a_kl, b_kl, a_wp, b_wp\n"
    "  LIBDNNL         an experimental oneDNN 3 built in dev mode, which obeys a forced descriptor\n"
    "  --problems=N    for each plan; default 16\n"
    "  --seed=N        of the problems; default 1\n"
    "  --samples=FILE  writes each problem's two times, tab-separated\n"
    "  --plot=FILE     writes a scatter plot of the held-out half, as SVG\n";

enum { MAX_PLANS = 1024, MAX_PROBLEMS = 100, BAD_INPUT = 2 };

/* The one time on silicon that oneDNN's documentation gives with its descriptor. */
static const char EXAMPLE[] =
    "hw=xehpc prop=fwd src=axb:f32 wei=axcb:f32 dst=axb:f32 fma=mad simd=16 regs=128 "
    "iter=ic16mb16oc32 tg=oc4ow4 loop_desc=kw,kh,kd,ic 2d=1";
static const Problem EXAMPLE_PROBLEM = {{1, 128, 256, 64, 56, 56, 1, 1}};
static const double EXAMPLE_MILLISECONDS = 1.124;

typedef struct Calibration {
    const char *library, *samples_path, *plot_path;
    unsigned long problem_count, seed;
    double *times; /* shared with the process that times a plan */
    Plan plans[MAX_PLANS];
    unsigned plan_count;
    Sample samples[MAX_PLANS * MAX_PROBLEMS];
    size_t sample_count;
} Calibration;

static bool file_error(const char *path)
{
    fprintf(stderr, "xejit-calibrate: %s: %s\n", path, strerror(errno));
    return false;
}

static bool read_plans(Calibration *calibration, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return file_error(path);
    char line[1024];
    const char *error = NULL;
    unsigned number = 0;
    while (!error && fgets(line, sizeof line, file))
        if (++number > 1)
            error = calibration->plan_count == MAX_PLANS
                        ? "too many plans"
                        : parse_plan(line, &calibration->plans[calibration->plan_count++]);
    fclose(file);
    if (!error && calibration->plan_count == 0)
        error = "no plan follows the header";
    if (error)
        fprintf(stderr, "xejit-calibrate: %s:%u: %s\n", path, number, error);
    return !error;
}

static bool time_plan(const Calibration *calibration, const Plan *plan, const Problem *problems, size_t count)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(!time_with_onednn(calibration->library, plan, problems, count, calibration->times));
    int status;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return true;
    fprintf(stderr, "xejit-calibrate: cannot time %s\n", plan->descriptor);
    return false;
}

/* A release build of oneDNN silently ignores the descriptor, and then two plans take the same time. */
static bool time_example(const Calibration *calibration)
{
    Plan plan;
    parse_descriptor(EXAMPLE, &plan);
    if (!time_plan(calibration, &plan, &EXAMPLE_PROBLEM, 1))
        return false;
    double nanoseconds = calibration->times[0];
    *strstr(plan.descriptor, " tg=") = '\0';
    strcat(plan.descriptor, " 2d=1");
    if (!time_plan(calibration, &plan, &EXAMPLE_PROBLEM, 1))
        return false;
    if (calibration->times[0] == nanoseconds) {
        fprintf(stderr, "xejit-calibrate: %s ignores a forced descriptor: build it with ONEDNN_DEV_MODE=ON\n",
                calibration->library);
        return false;
    }
    printf("documented example: %.3f ms modelled, %.3f ms on silicon\n", nanoseconds / 1e6,
           EXAMPLE_MILLISECONDS);
    return true;
}

static bool sample_plan(Calibration *calibration, unsigned row)
{
    const Plan *plan = &calibration->plans[row];
    Problem problems[MAX_PROBLEMS];
    uint64_t seed = calibration->seed * MAX_PLANS + row;
    for (size_t i = 0; i < calibration->problem_count; i++) {
        if (!draw_problem(plan, &seed, &problems[i])) {
            fprintf(stderr, "xejit-calibrate: no problem in the fitted range suits %s\n", plan->descriptor);
            return false;
        }
    }
    if (!time_plan(calibration, plan, problems, calibration->problem_count))
        return false;
    for (size_t i = 0; i < calibration->problem_count; i++)
        calibration->samples[calibration->sample_count++] =
            (Sample){plan, row, problems[i], fitted_nanoseconds(plan, &problems[i]), calibration->times[i]};
    return true;
}

static void print_samples(const Sample *samples, size_t count, FILE *file)
{
    fputs("row\tproblem\tfitted_ns\tmodelled_ns\tdescriptor\n", file);
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        fprintf(file, "%u\t", sample->row);
        print_problem(&sample->problem, file);
        fprintf(file, "\t%.0f\t%.0f\t%s\n", sample->fitted, sample->modelled, sample->plan->descriptor);
    }
}

static bool save(const Calibration *calibration, const char *path,
                 void (*print)(const Sample *, size_t, FILE *))
{
    if (!path)
        return true;
    FILE *file = fopen(path, "w");
    if (file)
        print(calibration->samples, calibration->sample_count, file);
    return (file && fclose(file) == 0) || file_error(path);
}

static bool calibrate(Calibration *calibration)
{
    calibration->times =
        mmap(NULL, MAX_PROBLEMS * sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (calibration->times == MAP_FAILED)
        return file_error("mmap");
    if (!time_example(calibration))
        return false;
    unsigned failures = 0;
    for (unsigned row = 0; row < calibration->plan_count; row++) {
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "plan %u of %u\r", row + 1, calibration->plan_count);
        failures += !sample_plan(calibration, row);
    }
    printf("%u of %u plans timed\n", calibration->plan_count - failures, calibration->plan_count);
    return print_summary(calibration->samples, calibration->sample_count, stdout) &&
           save(calibration, calibration->samples_path, print_samples) &&
           save(calibration, calibration->plot_path, print_scatter_plot) && failures == 0;
}

static bool read_number(const char *name, unsigned long most, unsigned long *value)
{
    char *end;
    *value = strtoul(optarg, &end, 10);
    if (*end == '\0' && *value >= 1 && *value <= most)
        return true;
    fprintf(stderr, "xejit-calibrate: --%s takes a number from 1 to %lu, not '%s'\n", name, most, optarg);
    return false;
}

int main(int argc, char **argv)
{
    static Calibration calibration = {0};
    static const struct option options[] = {
        {"problems", required_argument, NULL, 'n'}, {"seed", required_argument, NULL, 'r'},
        {"samples", required_argument, NULL, 's'},  {"plot", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},           {0}};
    calibration.problem_count = 16;
    calibration.seed = 1;
    bool ok = true;
    for (int option; ok && (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'n': ok = read_number("problems", MAX_PROBLEMS, &calibration.problem_count); break;
        case 'r': ok = read_number("seed", UINT32_MAX, &calibration.seed); break;
        case 's': calibration.samples_path = optarg; break;
        case 'p': calibration.plot_path = optarg; break;
        case 'h': fputs(USAGE, stdout); return EXIT_SUCCESS;
        default: ok = false;
        }
    }
    if (!ok || argc - optind != 2) {
        fputs(USAGE, stderr);
        return BAD_INPUT;
    }
    calibration.library = argv[optind + 1];
    if (!read_plans(&calibration, argv[optind]))
        return BAD_INPUT;
    return calibrate(&calibration) ? EXIT_SUCCESS : EXIT_FAILURE;
}
