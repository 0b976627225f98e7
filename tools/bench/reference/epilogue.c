/* Carries the ranges of dst through the bias, the post-ops and output quantization. */
#include "parallel.h"
#include "reference/post_op.h"
#include "reference/range.h"
#include "reference/reference.h"

enum { CHUNK = 1024, CHUNKS_PER_TASK = 16 };

typedef struct Step {
    BenchPostOp op;
    int arg; /* of its operand, if it has one */
} Step;

typedef struct Epilogue {
    const BenchProblem *problem;
    const BenchData *data;
    int step_count;
    Step steps[XEJIT_MAX_POST_OPS + 4];
} Epilogue;

static void add_binary_step(Epilogue *epilogue, xejit_binary function, int arg)
{
    if (epilogue->data->inputs[arg])
        epilogue->steps[epilogue->step_count++] = (Step){{.kind = BENCH_BINARY, .binary = function}, arg};
}

BENCH_VECTORISED static bool are_finite(const float *values, int64_t count)
{
    int misfits = 0;
    for (int64_t i = 0; i < count; i++)
        misfits += !(fabsf(values[i]) < INFINITY);
    return !misfits;
}

/* Nearly every case has a bias, so addition gets a loop that vectorises. */
BENCH_VECTORISED static void add_all(BenchRange *restrict ranges, const float *operands, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        ranges[i] = (BenchRange){bench_float_below((double)ranges[i].low + operands[i]),
                                 -bench_float_below(-((double)ranges[i].high + operands[i]))};
}

static void apply_steps(const void *context, int64_t task, int worker)
{
    (void)worker;
    const Epilogue *epilogue = context;
    const BenchShape *shape = &epilogue->problem->tensors[XEJIT_ARG_DST].shape;
    int64_t end = bench_min(bench_element_count(shape), (task + 1) * CHUNKS_PER_TASK * CHUNK);
    for (int64_t first = task * CHUNKS_PER_TASK * CHUNK; first < end; first += CHUNK) {
        BenchRange *ranges = epilogue->data->expected[XEJIT_ARG_DST] + first;
        int64_t count = bench_min(CHUNK, end - first);
        float operands[CHUNK] = {0};
        for (const Step *step = epilogue->steps; step < epilogue->steps + epilogue->step_count; step++) {
            if (step->op.kind != BENCH_ELTWISE)
                bench_broadcast(epilogue->problem, epilogue->data, step->arg, shape, first, count, operands);
            if (step->arg == XEJIT_ARG_BIAS && are_finite(operands, count))
                add_all(ranges, operands, count);
            else
                for (int64_t i = 0; i < count; i++)
                    ranges[i] = bench_post_op_range(&step->op, ranges[i], operands[i]);
        }
    }
}

void bench_reference_epilogue(const BenchProblem *problem, BenchData *data)
{
    Epilogue epilogue = {.problem = problem, .data = data};
    if (problem->driver == BENCH_GNORM)
        add_binary_step(&epilogue, XEJIT_MUL, XEJIT_ARG_SRC_SCALES);
    add_binary_step(&epilogue, XEJIT_ADD, XEJIT_ARG_BIAS);
    for (int i = 0; i < problem->post_op_count; i++) {
        const BenchPostOp *op = &problem->post_ops[i];
        epilogue.steps[epilogue.step_count++] =
            (Step){*op, op->kind == BENCH_SUM ? XEJIT_ARG_DST : XEJIT_ARG_POST_OP + i};
    }
    add_binary_step(&epilogue, XEJIT_DIV, XEJIT_ARG_DST_SCALES);
    add_binary_step(&epilogue, XEJIT_ADD, XEJIT_ARG_DST_ZERO_POINTS);
    int64_t count = epilogue.step_count ? bench_element_count(&problem->tensors[XEJIT_ARG_DST].shape) : 0;
    bench_run_parallel(apply_steps, &epilogue, bench_divide_up(count, CHUNKS_PER_TASK * CHUNK));
}
