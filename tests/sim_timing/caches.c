/* L3 as programs meet it: a launch finds there only what earlier ones left. */
#include "bench/checks.h"

#include "run/case.h"
#include "run/operation.h"
#include "runtime/stopwatch.h"

#define VECTOR_PRODUCT "--matmul --dt=f16 1x4096:4096x4096"
#define SMALL_PRODUCT "--matmul --dt=f16 --stag=ab --wtag=ab --dtag=ab 16x1024:1024x1024"

enum { MIB = 1 << 20 };

static const struct {
    const char *hw;
    double gb_per_s; /* of its memory, as sold */
} gpus[] = {{"xehpc", 1000}, {"xe2", 456}, {"xe3", 150}, {"xehpg", 560}};

static double reported(const char *hw, const char *field, const char *words)
{
    ShellResult result = run_shell(BENCH_PROGRAM " --engine=sim:%s --mode=F --perf-template=value=%%%s%% %s",
                                   hw, field, words);
    const char *line = strstr(result.output, "\nvalue=");
    ck_assert_msg(result.status == 0 && line, "%s", result.output);
    double value = strtod(line + strlen("\nvalue="), NULL);
    free(result.output);
    return value;
}

START_TEST(cold_weights_come_no_faster_than_memory)
{
    double gb_per_s = reported(gpus[_i].hw, "-Gbw", "--cold-cache=wei " VECTOR_PRODUCT);
    ck_assert_double_le(gb_per_s, gpus[_i].gb_per_s);
    ck_assert_double_gt(gb_per_s, 0.6 * gpus[_i].gb_per_s);
    ck_assert_double_lt(gb_per_s, 0.95 * reported(gpus[_i].hw, "-Gbw", VECTOR_PRODUCT));
}
END_TEST

START_TEST(wei_leaves_the_activations_warm)
{
#define TALL_PRODUCT "--matmul --dt=f16 262144x64:64x64"
    double warm = reported("xehpc", "-Gbw", TALL_PRODUCT);
    ck_assert_double_gt(warm, 2000);
    ck_assert_double_gt(reported("xehpc", "-Gbw", "--cold-cache=wei " TALL_PRODUCT), 0.9 * warm);
    ck_assert_double_le(reported("xehpc", "-Gbw", "--cold-cache=all " TALL_PRODUCT), 1000);
    ck_assert_double_le(reported("xehpc", "-Gbw", "--cold-cache=all --memory-kind=usm " TALL_PRODUCT), 1000);
}
END_TEST

static const struct {
    const char *words, *message;
    int status;
} spellings[] = {
    {"--cold-cache=custom " SMALL_PRODUCT, "'custom' needs", 2},
    {"--cold-cache=all+tlb:2G " SMALL_PRODUCT, "the extension 'tlb:2G' is not supported", 2},
    {"--cold-cache=weights " SMALL_PRODUCT, "wei", 2},
    {"--cold-cache=wei " SMALL_PRODUCT, "__REPRO: --mode=F --matmul --engine=sim --cold-cache=wei ", 0},
    {"--cold-cache=wei --gnorm g2ic16iw16", "reads no weights", 0},
    {"--cold-cache=all --gnorm --inplace=true g2ic16iw16", "passed:1", 0},
    {"--cold-cache=all --profile " SMALL_PRODUCT, "pipe use on the busiest core:", 0},
};

START_TEST(each_spelling_works_or_is_refused_by_name)
{
    ShellResult result = run_shell(BENCH_PROGRAM " --engine=sim --mode=F %s", spellings[_i].words);
    CHECK_CONTAINS(result.output, spellings[_i].message);
    ck_assert_int_eq(result.status, spellings[_i].status);
    free(result.output);
}
END_TEST

START_TEST(the_profile_is_of_the_run_that_was_timed)
{
    const char *words = _i ? "--cold-cache=wei " VECTOR_PRODUCT : VECTOR_PRODUCT;
    ShellResult result = run_shell(BENCH_PROGRAM " --engine=sim:xehpc --mode=F --profile %s", words);
    double microseconds = 0;
    for (const char *at = result.output; (at = strstr(at, " on XeHPC: ")); at++)
        microseconds += strtod(strchr(at, ':') + 1, NULL);
    ck_assert_double_eq_tol(microseconds, 1e3 * reported("xehpc", "-time", words), 0.02);
    free(result.output);
}
END_TEST

static ToolDevice device;
static cl_command_queue queue;
static xejit_op *op;

static void open_device(const char *text)
{
    BenchProblem problem = parse(text);
    BenchError error;
    ck_assert_msg(tool_open_device(&device, &(ToolDeviceChoice){.simulator = true, .hw = "xe2"}), "%s",
                  device.error);
    ck_assert_msg(bench_create_op(device.engine, &problem, &op, &error), "%s", error.message);
    queue = tool_create_queue(&device, true, 0);
}

static void close_device(void)
{
    xejit_op_destroy(op);
    clReleaseCommandQueue(queue);
    tool_close_device(&device);
}

static cl_mem create_arena(size_t bytes)
{
    cl_mem buffer = clCreateBuffer(device.context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    ck_assert_ptr_nonnull(buffer);
    return buffer;
}

/* Offsets are in MiB. */
static double time_in(cl_mem arena, size_t src, size_t weights, size_t dst)
{
    xejit_memory memories[] = {{.arg = XEJIT_ARG_SRC, .buffer = arena, .offset = src * MIB},
                               {.arg = XEJIT_ARG_WEIGHTS, .buffer = arena, .offset = weights * MIB},
                               {.arg = XEJIT_ARG_DST, .buffer = arena, .offset = dst * MIB}};
    double milliseconds;
    ck_assert_int_eq(xejit_op_time(op, queue, memories, BENCH_COUNT(memories), &milliseconds), XEJIT_SUCCESS);
    return milliseconds;
}

/* The weights are 2 MiB, and L3 holds 18. */
START_TEST(the_least_recently_used_tensor_goes_first)
{
    open_device(SMALL_PRODUCT);
    cl_mem arena = create_arena(1024 * MIB);
    double cold = time_in(arena, 0, 100, 1), warm = time_in(arena, 0, 100, 1);
    ck_assert_double_gt(cold, 1.2 * warm);
    for (size_t other = 0; other < 12; other++) {
        ck_assert_double_gt(time_in(arena, 0, 200 + 2 * other, 1), 1.2 * warm);
        if (other % 4 == 3)
            ck_assert_double_eq_tol(time_in(arena, 0, 100, 1), warm, 0.02 * warm);
    }
    ck_assert_double_eq_tol(time_in(arena, 0, 220, 1), warm, 0.02 * warm);
    ck_assert_double_gt(time_in(arena, 0, 200, 1), 1.2 * warm);
    clReleaseMemObject(arena);
    close_device();
}
END_TEST

START_TEST(a_layer_finds_what_the_layer_before_wrote)
{
    open_device("--matmul --dt=f16 --stag=ab --wtag=ab --dtag=ab 32768x64:64x64");
    cl_mem arena = create_arena(1024 * MIB);
    time_in(arena, 10, 0, 20);
    double warm = time_in(arena, 10, 0, 20);
    ck_assert_double_eq_tol(time_in(arena, 20, 0, 10), warm, 0.05 * warm);
    ck_assert_double_gt(time_in(arena, 30, 0, 10), 1.2 * warm);
    clReleaseMemObject(arena);
    close_device();
}
END_TEST

/* The tensors lie apart in both buffers, since the model takes inputs that touch as one. */
START_TEST(only_the_bytes_that_a_launch_touches_count)
{
    open_device("--matmul --dt=f16 --stag=ab --wtag=ab --dtag=ab 1024x1024:1024x1024");
    cl_mem huge = create_arena(1024 * MIB), tight = create_arena(8 * MIB);
    for (int run = 0; run < 2; run++) {
        double expected = time_in(tight, 0, 3, 6);
        ck_assert_double_eq_tol(time_in(huge, 100, 500, 900), expected, 0.03 * expected);
    }
    clReleaseMemObject(huge);
    clReleaseMemObject(tight);
    close_device();
}
END_TEST

/* The host is likely to put a new buffer where the freed one was. */
START_TEST(new_and_uploaded_memory_is_cold)
{
    open_device(SMALL_PRODUCT);
    cl_mem arena = create_arena(4 * MIB);
    time_in(arena, 0, 2, 1); /* for the operation's own scratch */
    clReleaseMemObject(arena);
    arena = create_arena(4 * MIB);
    double cold = time_in(arena, 0, 2, 1);
    ck_assert_double_gt(cold, 1.2 * time_in(arena, 0, 2, 1));
    void *values = calloc(4, MIB);
    ck_assert_int_eq(clEnqueueWriteBuffer(queue, arena, CL_TRUE, 0, 4 * MIB, values, 0, NULL, NULL),
                     CL_SUCCESS);
    ck_assert_double_eq(time_in(arena, 0, 2, 1), cold);
    free(values);
    clReleaseMemObject(arena);
    close_device();
}
END_TEST

START_TEST(tuning_and_the_search_time_a_warm_loop)
{
    double nanoseconds, expected = 1e6 * reported("xe2", "-time", SMALL_PRODUCT);
    open_device(SMALL_PRODUCT);
    ck_assert_int_eq(time_on_own_buffers(op, queue, ALL_LAUNCHES, &nanoseconds), XEJIT_SUCCESS);
    ck_assert_double_eq_tol(nanoseconds, expected, 0.01 * expected);
    close_device();
}
END_TEST

/* The simulator, passed off as a GPU. The runs go round the 64 copies. */
START_TEST(on_a_gpu_every_run_is_cold)
{
    double expected = reported("xe2", "-time", "--cold-cache=wei " SMALL_PRODUCT);
    open_device(SMALL_PRODUCT);
    setenv("XEJIT_SIM_TIMING_ONLY", "1", 1);
    ToolDevice gpu = device;
    gpu.is_simulator = false;
    BenchProblem problem = parse(SMALL_PRODUCT);
    BenchSettings settings = {
        .mode = BENCH_MODE_PERF, .cold_cache = BENCH_COLD_WEIGHTS, .fixed_runs = 75, .uses_usm = _i};
    BenchResult result;
    bench_run_case(&gpu, &settings, &problem, stdout, &result);
    unsetenv("XEJIT_SIM_TIMING_ONLY");
    ck_assert_msg(result.timed_runs == 75, "%s", result.cause.message);
    ck_assert_double_eq_tol(result.least_time, expected, 0.05 * expected);
    ck_assert_double_eq_tol(result.most_time, expected, 0.05 * expected);
    close_device();
}
END_TEST

/* An Arc Pro B60 reaches 96% of its 98.3 TFLOP/s, and its memory is as fast as the B580's. */
START_TEST(a_lower_clock_makes_a_b60)
{
    double gb_per_s = reported("xe2", "-Gbw", "--cold-cache=wei " VECTOR_PRODUCT);
    setenv("XEJIT_SIM_TIMING_SCALE", "clock_ghz=0.842", 1);
    ck_assert_double_eq_tol(reported("xe2", "-Gbw", "--cold-cache=wei " VECTOR_PRODUCT), gb_per_s,
                            0.02 * gb_per_s);
    double share = reported("xe2", "-Gflops", "--matmul --dt=bf16 4096x4096:4096x4096") / 98300;
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    ck_assert_msg(share > 0.85 && share < 1, "%g of the peak", share);
}
END_TEST

START_TEST(launches_and_batches_can_be_scaled)
{
#define LAYER "--conv --dir=FWD_I --dt=bf16 mb32ic256ih56oc64oh56kh3ph1"
    double plain = reported("xehpc", "-time", LAYER);
    setenv("XEJIT_SIM_TIMING_SCALE", "launch_ns=2", 1);
    ck_assert_double_gt(reported("xehpc", "-time", LAYER), plain + 0.001);
    setenv("XEJIT_SIM_TIMING_SCALE", "dispatch_batch=0.125", 1);
    ck_assert_double_ne(reported("xehpc", "-time", LAYER), plain);
    unsetenv("XEJIT_SIM_TIMING_SCALE");
}
END_TEST

int main(void)
{
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    TCase *tests = tcase_create("caches");
    tcase_set_timeout(tests, 60);
    ADD_TABLE_TEST(tests, cold_weights_come_no_faster_than_memory, gpus);
    tcase_add_test(tests, wei_leaves_the_activations_warm);
    ADD_TABLE_TEST(tests, each_spelling_works_or_is_refused_by_name, spellings);
    tcase_add_loop_test(tests, the_profile_is_of_the_run_that_was_timed, 0, 2);
    tcase_add_test(tests, the_least_recently_used_tensor_goes_first);
    tcase_add_test(tests, a_layer_finds_what_the_layer_before_wrote);
    tcase_add_test(tests, only_the_bytes_that_a_launch_touches_count);
    tcase_add_test(tests, new_and_uploaded_memory_is_cold);
    tcase_add_test(tests, tuning_and_the_search_time_a_warm_loop);
    tcase_add_loop_test(tests, on_a_gpu_every_run_is_cold, 0, 2);
    tcase_add_test(tests, a_lower_clock_makes_a_b60);
    tcase_add_test(tests, launches_and_batches_can_be_scaled);
    return run_test_case("sim_caches", tests);
}
