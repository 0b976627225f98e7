/* Carries dst, as ranges or as exact integers, through the bias, the post-ops and output quantization. */
#include "parallel.h"
#include "reference/post_op.h"
#include "reference/range.h"
#include "reference/reference.h"

enum { CHUNK = BENCH_MOST_INTEGERS, CHUNKS_PER_TASK = 16 };

typedef struct Step {
    BenchPostOp op;
    int arg; /* of its operand, if it has one */
} Step;

typedef struct Epilogue {
    const BenchProblem *problem;
    const BenchData *data;
    BenchInteger *integers; /* NULL where the steps apply to ranges */
    int step_count;
    Step steps[XEJIT_MAX_POST_OPS + 4];
} Epilogue;

static void add_binary_step(Epilogue *epilogue, xejit_binary function, int arg)
{
    if (epilogue->problem->tensors[arg].type)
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

static void apply_to_integers(const Epilogue *epilogue, const Step *step, int64_t first, int64_t count)
{
    const BenchShape *shape = &epilogue->problem->tensors[XEJIT_ARG_DST].shape;
    BenchInteger *values = epilogue->integers + first;
    int32_t operands[CHUNK] = {0};
    if (step->op.kind != BENCH_ELTWISE)
        bench_broadcast_integers(epilogue->problem, epilogue->data, step->arg, shape, first, count, operands);
    for (int64_t i = 0; i < count; i++)
        values[i] = bench_post_op_integer(&step->op, values[i], operands[i]);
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
            if (epilogue->integers) {
                apply_to_integers(epilogue, step, first, count);
                continue;
            }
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

static Epilogue epilogue_of(const BenchProblem *problem, const BenchData *data)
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
    return epilogue;
}

static void run_epilogue(const Epilogue *epilogue)
{
    int64_t count =
        epilogue->step_count ? bench_element_count(&epilogue->problem->tensors[XEJIT_ARG_DST].shape) : 0;
    bench_run_parallel(apply_steps, epilogue, bench_divide_up(count, CHUNKS_PER_TASK * CHUNK));
}

void bench_reference_epilogue(const BenchProblem *problem, BenchData *data)
{
    Epilogue epilogue = epilogue_of(problem, data);
    run_epilogue(&epilogue);
}

bool bench_has_integer_epilogue(const BenchProblem *problem)
{
    Epilogue epilogue = epilogue_of(problem, NULL);
    for (const Step *step = epilogue.steps; step < epilogue.steps + epilogue.step_count; step++)
        if (!bench_is_integer_post_op(&step->op, bench_input_type(problem, step->arg)))
            return false;
    return bench_types[problem->tensors[bench_main_output(problem)].type].is_integer;
}

void bench_integer_epilogue(const BenchProblem *problem, const BenchData *data, BenchInteger *values)
{
    Epilogue epilogue = epilogue_of(problem, data);
    epilogue.integers = values;
    run_epilogue(&epilogue);
}
