/* Selection with a cache and with tuning: which kernel runs may change, and the results may not. */

#include "plan/lab.h"
#include "planner/text_file_io.h"
#include "support/check_main.h"
#include "support/gpu.h"
#include "support/process.h"
#include "support/random.h"

#define HEAD "prop=fwd src=axb:f16 wei=axcb:f16 dst=axb:f16 "
#define LAYER "--conv --dir=FWD_I --dt=f16:f16:f32 mb3ic96ih6oc32kh3ph1"

enum { MAX_TENSOR_BYTES = 1 << 16 };

static Job job;
static Lab lab;

static void open_in_job(Job *inner, void *context)
{
    (void)context;
    open_lab(inner, &lab, &(ToolDeviceChoice){.simulator = true});
}

static void set_up(void)
{
    ck_assert_int_eq(job_try(&job, open_in_job, NULL), XEJIT_SUCCESS);
}

static void tear_down(void)
{
    close_lab(&lab);
    job_release(&job);
}

/* The first is predicted to be 1% faster than the second, if there is one. */
static void use_plans(const char *first, const char *second)
{
    Registry registry = {0};
    for (int i = 0; i < (second ? 2 : 1); i++) {
        Descriptor desc;
        Text keys = {.job = &job};
        /* On XeHPG, 2d would add repacking kernels to those that are counted. */
        text_append(&keys, "hw=%s 2d=%d %s", test_hw(), lab.engine->target->has_block_2d, i ? second : first);
        parse_descriptor(&job, keys.chars, &desc);
        Plan plan = make_plan(&job, &desc);
        plan.model.costs[COST_LAUNCH] = 1e9 * (1 + 0.01 * i);
        add_plan(&job, &registry, &plan);
    }
    index_registry(&registry);
    lab.engine->registry = registry;
}

static xejit_op *create(const char *problem, bool is_batch_invariant)
{
    Trial *trial = JOB_NEW(&job, Trial, 1);
    /* On an engine that forgets, so that only the creation below leaves a kernel behind. */
    xejit_engine *engine = lab.engine;
    ck_assert_int_eq(xejit_engine_create(lab.device.context, lab.device.device, &lab.engine), XEJIT_SUCCESS);
    read_trial(&job, &lab, &lab.engine->registry, problem, false, trial);
    xejit_engine_destroy(lab.engine);
    lab.engine = engine;
    trial->attr.is_batch_invariant = is_batch_invariant;
    xejit_op *op;
    ck_assert_msg(create_op(engine, &trial->request, &trial->attr, NULL, &op) == XEJIT_SUCCESS, "%s",
                  xejit_last_error());
    return op;
}

/* On random halves of either sign, from 2^-7 to 2. Destroys the operation. */
static const uint8_t *output_of(xejit_op *op)
{
    static const xejit_arg args[] = {XEJIT_ARG_SRC, XEJIT_ARG_WEIGHTS, XEJIT_ARG_DST};
    uint16_t *values = JOB_NEW(&job, uint16_t, MAX_TENSOR_BYTES / 2);
    Random random = {1};
    for (int i = 0; i < MAX_TENSOR_BYTES / 2; i++)
        values[i] = (uint16_t)((random_bits(&random) & 0x9FFF) | 0x2000);
    xejit_memory memories[3];
    for (int i = 0; i < 3; i++)
        memories[i] = (xejit_memory){.arg = args[i],
                                     .buffer = clCreateBuffer(lab.device.context, CL_MEM_COPY_HOST_PTR,
                                                              MAX_TENSOR_BYTES, values, NULL)};
    cl_command_queue queue = tool_create_queue(&lab.device, false, 0);
    ck_assert_msg(xejit_op_run(op, queue, memories, 3, NULL, 0, NULL) == XEJIT_SUCCESS, "%s",
                  xejit_last_error());
    ck_assert_int_eq(
        clEnqueueReadBuffer(queue, memories[2].buffer, CL_TRUE, 0, MAX_TENSOR_BYTES, values, 0, NULL, NULL),
        CL_SUCCESS);
    for (int i = 0; i < 3; i++)
        clReleaseMemObject(memories[i].buffer);
    clReleaseCommandQueue(queue);
    xejit_op_destroy(op);
    return (const uint8_t *)values;
}

static const struct {
    const char *best, *cached;
    bool have_same_bits;
} pairs[] = {
    {HEAD "iter=ic32ow8oc32", HEAD "iter=ic32mb4oc16 tg=ow2 prefetch=x1", true},
    {HEAD "iter=ic32ow8oc32 loop_desc=ic", HEAD "iter=ic64oh8oc32 loop_desc=ic", true},
    {HEAD "iter=ic32ow8oc32 tg=ic2", HEAD "iter=ic32ow16oc16 tg=ic2oh2", true},
    {HEAD "iter=ic32ow8oc32", HEAD "iter=ic64ow8oc32", false},
    {HEAD "iter=ic32ow8oc32", HEAD "iter=ic32ow8oc32 loop_desc=ic", false},
    {HEAD "iter=ic32ow8oc32", HEAD "iter=ic32ow8oc32 tg=ic2", false},
    {HEAD "iter=ic32ow8oc32 tg=ic4 loop_desc=ic", HEAD "iter=ic64ow8oc32 tg=ic4 loop_desc=ic", false},
};

START_TEST(a_cached_kernel_is_preferred_just_where_its_bits_are_the_same)
{
    use_plans(pairs[_i].cached, NULL);
    const uint8_t *cached = output_of(create(LAYER, false));
    use_plans(pairs[_i].best, pairs[_i].cached);
    const uint8_t *warm = output_of(create(LAYER, false));
    ck_assert_int_eq(lab.engine->stats.kernels, pairs[_i].have_same_bits ? 1 : 2);
    use_plans(pairs[_i].best, NULL);
    const uint8_t *cold = output_of(create(LAYER, false));
    ck_assert(memcmp(warm, cold, MAX_TENSOR_BYTES) == 0);
    ck_assert((memcmp(cached, cold, MAX_TENSOR_BYTES) == 0) == pairs[_i].have_same_bits);
}
END_TEST

START_TEST(batch_invariance_and_a_clear_lead_ignore_the_cache)
{
    use_plans(pairs[0].cached, NULL);
    xejit_op_destroy(create(LAYER, false));
    use_plans(pairs[0].best, pairs[0].cached);
    lab.engine->registry.plans[1].model.costs[COST_LAUNCH] *= _i ? 1 : 1.2;
    xejit_op_destroy(create(LAYER, _i));
    ck_assert_int_eq(lab.engine->stats.kernels, 2);
}
END_TEST

START_TEST(a_margin_admits_a_cached_kernel_with_other_bits)
{
    use_plans(HEAD "iter=ic32ow8oc32 tg=ic2", NULL);
    xejit_op_destroy(create(LAYER, false));
    use_plans(HEAD "iter=ic32ow8oc32", HEAD "iter=ic32ow8oc32 tg=ic2");
    lab.engine->registry.plans[1].model.costs[COST_LAUNCH] *= 1.2;
    ck_assert_int_eq(xejit_engine_set_reuse_margin(lab.engine, -1), XEJIT_INVALID_ARGUMENT);
    ck_assert_int_eq(xejit_engine_set_reuse_margin(lab.engine, _i ? 0.1 : 0.3), XEJIT_SUCCESS);
    xejit_op_destroy(create(LAYER, false));
    ck_assert_int_eq(lab.engine->stats.kernels, 1 + _i);
}
END_TEST

static double time_of(xejit_op *op)
{
    double time;
    ck_assert_int_eq(time_on_own_buffers(op, lab.queue, ALL_LAUNCHES, &time), XEJIT_SUCCESS);
    xejit_op_destroy(op);
    return time;
}

START_TEST(tuning_corrects_a_wrong_prediction)
{
    use_plans(HEAD "iter=ic16ow1oc16", HEAD "iter=ic32ow8oc32 tg=ic4");
    xejit_op *op = create(LAYER, false);
    ck_assert_int_eq(xejit_op_tune(op, lab.queue), XEJIT_SUCCESS);
    ck_assert_double_lt(time_of(create(LAYER, false)), 0.8 * time_of(op));

    char *folder = make_temporary_folder(), *path = format_text("%s/notes", folder);
    write_file(path, "milk\n", 5);
    ck_assert_int_eq(xejit_engine_save_tuning(lab.engine, path), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "notes:1: not a tuning file"));
    ck_assert_str_eq(read_text_file(&job, path, false), "milk\n");
    free(path);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("selection");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_cached_kernel_is_preferred_just_where_its_bits_are_the_same, 0,
                        COUNT_OF(pairs));
    tcase_add_loop_test(tests, batch_invariance_and_a_clear_lead_ignore_the_cache, 0, 2);
    tcase_add_loop_test(tests, a_margin_admits_a_cached_kernel_with_other_bits, 0, 2);
    tcase_add_test(tests, tuning_corrects_a_wrong_prediction);
    return run_test_case("plan-selection", tests);
}
