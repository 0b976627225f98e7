/* The CPU time of creating a fused operation, on engines that have no device and so load nothing:
 *   xejit-measure-fused GPU CORES FILE 'WORDS' */
#include "fused/problem.h"
#include "planner/text_file_io.h"
#include "runtime/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { REPEATS = 51 };

static double time_creation(Job *job, xejit_engine *engine, const FusedProblem *problem)
{
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    xejit_op *op = create_fused_op(job, engine, problem);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    xejit_op_destroy(op);
    return (double)(end.tv_sec - start.tv_sec) * 1e3 + (double)(end.tv_nsec - start.tv_nsec) * 1e-6;
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[REPEATS])
{
    qsort(values, REPEATS, sizeof *values, compare_reals);
    return values[REPEATS / 2];
}

static void measure(Job *job, void *context)
{
    char **argv = context;
    FusedProblem problem = {0};
    read_fused_problem(job, argv[3], read_text_file(job, argv[3], false), argv[4], &problem);
    double fresh[REPEATS], cached[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        xejit_engine *engine;
        pass_on(job, xejit_engine_create_offline(argv[1], (int)strtol(argv[2], NULL, 10), &engine));
        fresh[i] = time_creation(job, engine, &problem);
        cached[i] = time_creation(job, engine, &problem);
        xejit_engine_destroy(engine);
    }
    double first = fresh[0];
    printf("{\"first_ms\": %.5f, \"ms\": %.5f, \"cached_ms\": %.5f}\n", first, median(fresh), median(cached));
    xejit_fused_destroy(problem.fused);
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fprintf(stderr, "usage: %s GPU CORES FILE 'WORDS'\n", argv[0]);
        return 2;
    }
    if (run_job(measure, argv) == XEJIT_SUCCESS)
        return 0;
    fprintf(stderr, "%s: %s\n", argv[0], xejit_last_error());
    return 1;
}
