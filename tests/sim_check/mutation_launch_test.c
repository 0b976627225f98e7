/* Runs mutants of xejit's kernels as a user would meet them: through the library and OpenCL, on a real
 * problem. The linker sends the library's clCreateProgramWithBinary here, which is where a mutant goes in. */
#include "sim/check/audit.h"
#include "sim_check/mutants.h"
#include "support/check_main.h"
#include "support/opencl.h"
#include "support/process.h"
#include "support/random.h"
#include "xejit/xejit.h"

#include <fcntl.h>
#include <unistd.h>

enum { MUTANTS = 50, ARGUMENTS = 3 };

/* The first kernel that an operation creates, and what to do to it. */
static SimKernel *original;
static const Mutant *mutant;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
cl_program __real_clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                            const size_t *sizes, const unsigned char **binaries,
                                            cl_int *statuses, cl_int *error);

cl_program __wrap_clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                            const size_t *sizes, const unsigned char **binaries,
                                            cl_int *statuses, cl_int *error)
{
    if (!original)
        original = kernel_of_zebin(binaries[0], sizes[0]);
    uint8_t *zebin = malloc(sizes[0]);
    require_that(zebin != NULL, "malloc");
    memcpy(zebin, binaries[0], sizes[0]);
    uint8_t *code = memmem(zebin, sizes[0], original->info.code, original->info.code_bytes);
    if (code && mutant)
        apply_mutant(original, mutant, code);
    const unsigned char *binary = zebin;
    cl_program program =
        __real_clCreateProgramWithBinary(context, count, devices, sizes, &binary, statuses, error);
    free(zebin);
    return program;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static const struct {
    xejit_type type;
    int64_t channels;
} problems[] = {{XEJIT_BF16, 96}, {XEJIT_F32, 32}, {XEJIT_S8, 37}};

/* A padded 3x3 convolution. True if its launches succeed. */
static bool run_problem(int number)
{
    xejit_type type = problems[number].type;
    int64_t channels = problems[number].channels;
    xejit_conv conv = {.strides = {1, 1}, .dilations = {1, 1}, .pad_begin = {1, 1}, .pad_end = {1, 1}};
    ck_assert(!xejit_tensor_init(&conv.src, type, 4, (const int64_t[]){1, channels, 3, 9}, "axb"));
    ck_assert(!xejit_tensor_init(&conv.weights, type, 4, (const int64_t[]){channels, channels, 3, 3}, "any"));
    conv.dst = conv.src;

    TestDevice device = open_test_device(NULL);
    xejit_engine *engine;
    xejit_op *op;
    ck_assert_msg(!xejit_engine_create(device.context, device.id, &engine) &&
                      !xejit_conv_create(engine, &conv, NULL, &op),
                  "%s", xejit_last_error());
    xejit_memory memories[ARGUMENTS] = {
        {.arg = XEJIT_ARG_SRC}, {.arg = XEJIT_ARG_WEIGHTS}, {.arg = XEJIT_ARG_DST}};
    for (int i = 0; i < ARGUMENTS; i++) {
        xejit_tensor tensor;
        ck_assert(!xejit_op_tensor(op, memories[i].arg, &tensor));
        void *zeros = calloc(1, xejit_tensor_bytes(&tensor));
        memories[i].buffer = create_test_buffer(device, xejit_tensor_bytes(&tensor), zeros);
        free(zeros);
    }
    cl_event done = NULL;
    bool passed =
        !xejit_op_run(op, device.queue, memories, ARGUMENTS, NULL, 0, &done) && !clWaitForEvents(1, &done);
    passed &= clFinish(device.queue) == CL_SUCCESS;
    if (done)
        clReleaseEvent(done);
    for (int i = 0; i < ARGUMENTS; i++)
        clReleaseMemObject(memories[i].buffer);
    xejit_op_destroy(op);
    xejit_engine_destroy(engine);
    close_test_device(device);
    return passed;
}

static bool fails_quietly(int problem, const char *audit)
{
    int saved = dup(STDERR_FILENO), nowhere = open("/dev/null", O_WRONLY);
    require_that(saved >= 0 && nowhere >= 0 && dup2(nowhere, STDERR_FILENO) >= 0, "silencing the reports");
    setenv("XEJIT_SIM_AUDIT", audit, 1);
    bool fails = !run_problem(problem);
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(nowhere);
    return fails;
}

START_TEST(launches_agree_with_the_audit)
{
    ck_assert(run_problem(_i));
    size_t count;
    Mutant *mutants = list_mutants(original, &count);
    Random random = {(uint64_t)_i};
    int by_audit = 0, by_strict = 0;
    for (int i = 0; i < MUTANTS; i++) {
        mutant = &mutants[random_below(&random, (int)count)];
        SimReport report;
        SimKernel *mutated = mutated_kernel(original, mutant);
        bool hazardous = !sim_audit(mutated, &report), strict_fails = fails_quietly(_i, "0");
        ck_assert_msg(hazardous || !strict_fails, "a launch failed where the audit passed");
        ck_assert_msg(strict_fails || fails_quietly(_i, "1") == hazardous,
                      "an audited launch disagrees with the audit");
        by_audit += hazardous;
        by_strict += strict_fails;
        sim_kernel_destroy(mutated);
    }
    printf("of %d mutants, an audited launch fails %d and a strict one %d\n", MUTANTS, by_audit, by_strict);
    /* A strict launch sees only the paths that this problem takes. */
    ck_assert_int_ge(by_strict, by_audit / 2);
    free(mutants);
    sim_kernel_destroy(original);
    original = NULL;
    mutant = NULL;
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("launches");
    tcase_add_loop_test(tests, launches_agree_with_the_audit, 0, sizeof problems / sizeof problems[0]);
    return run_test_case("mutants", tests);
}
