#include "sim_exec/compare.h"

#include "support/process.h"
#include "support/random.h"

#include <math.h>
#include <unistd.h>

#define POCL_ICD "/etc/OpenCL/vendors/pocl.icd"

enum { WORDS_PER_ITEM = 16, MAX_ITEMS = 288, WORDS = MAX_ITEMS * WORDS_PER_ITEM, SHARED_BYTES = 4096 };

typedef struct Shape {
    cl_uint dimensions;
    size_t global[3], local[3];
} Shape;

/* Hardware makes the first's local ids. The second enters at offset 0 to load them, and has a partial thread.
 */
static const Shape shapes[] = {{1, {192, 1, 1}, {64, 1, 1}}, {3, {12, 4, 6}, {6, 4, 3}}};

/* PoCL and its LLVM keep what they allocate. */
__attribute__((visibility("default"))) const char *
__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\nleak:libhwloc\n";
}

static void require_success(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with status %d\n", what, status);
        exit(EXIT_FAILURE);
    }
}

static void open_device(Device *device, cl_platform_id platform)
{
    uint32_t input[WORDS];
    Random random = {1};
    for (int i = 0; i < WORDS; i++)
        input[i] = (uint32_t)random_bits(&random);
    cl_int status;
    require_success(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device->id, NULL), "clGetDeviceIDs");
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    require_success(status, "clCreateContext");
    device->queue = clCreateCommandQueueWithProperties(device->context, device->id, NULL, &status);
    device->in = clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof input, input, &status);
    device->out = clCreateBuffer(device->context, CL_MEM_READ_WRITE, sizeof input, NULL, &status);
    require_that(device->queue && device->in && device->out, "creating a queue and buffers");
}

bool open_comparison(Comparison *comparison)
{
    if (access(POCL_ICD, R_OK) != 0)
        return false;
    *comparison = (Comparison){.prelude = read_file(XEJIT_SOURCE_DIR "/tests/corpus/prelude.cl", NULL)};
    char *vendors = make_temporary_folder();
    free(run_shell("cp " POCL_ICD " '" XEJIT_BINARY_DIR "/share/xejit/xejit-sim.icd' '%s'", vendors).output);
    setenv("OCL_ICD_VENDORS", vendors, 1);
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 1);
    setenv("POCL_CACHE_DIR", XEJIT_BINARY_DIR "/tests/pocl-cache", 0);
    /* Released compilers predate some of the workarounds. */
    setenv("XEJIT_SIM_STRICT", "0", 1);
    cl_platform_id platforms[2];
    cl_uint count = 0;
    require_success(clGetPlatformIDs(2, platforms, &count), "clGetPlatformIDs");
    remove_temporary_folder(vendors);
    require_that(count == 2 && comparison->prelude, "finding the simulator, PoCL and the prelude");
    for (int i = 0; i < 2; i++) {
        char name[256] = "";
        clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        open_device(strstr(name, "Portable Computing") ? &comparison->pocl : &comparison->simulator,
                    platforms[i]);
    }
    return true;
}

static void close_device(const Device *device)
{
    clReleaseMemObject(device->in);
    clReleaseMemObject(device->out);
    clReleaseCommandQueue(device->queue);
    clReleaseContext(device->context);
}

void close_comparison(Comparison *comparison)
{
    close_device(&comparison->simulator);
    close_device(&comparison->pocl);
    free(comparison->prelude);
}

static cl_program build(const Comparison *comparison, const Device *device, const Batch *batch,
                        const char *defines, const char *ending)
{
    const char *parts[] = {comparison->prelude, batch->source, ending};
    char *options =
        format_text("-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt -w -DSIMD_WIDTH=%d %s %s",
                    batch->simd, batch->options, defines);
    cl_program program = clCreateProgramWithSource(device->context, 3, parts, NULL, NULL);
    cl_int status = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    if (status != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        printf("FAILED to build %s with %s (status %d):\n%.3000s\n", batch->name, options, status, log);
        clReleaseProgram(program);
    }
    free(options);
    return status == CL_SUCCESS ? program : NULL;
}

/* One kernel that calls whichever test its last argument numbers. */
static char *write_dispatcher(char *const *names, int count)
{
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    fputs("\nkernel void dispatch(ARGUMENTS, int which) {\n"
          "uint3 gid = (uint3)(get_global_id(0), get_global_id(1), get_global_id(2));\n"
          "uint3 size = (uint3)(get_global_size(0), get_global_size(1), get_global_size(2));\n",
          stream);
    for (int i = 0; i < count; i++)
        fprintf(stream, "if (which == %d) %s(out, in, shared, seven, gid, size);\n", i, names[i]);
    fputs("}\n", stream);
    fclose(stream);
    return text;
}

static bool run(const Device *device, cl_program program, const char *name, int which, const Shape *shape,
                uint32_t *output)
{
    cl_int zero = 0, seven = 7;
    cl_kernel kernel = clCreateKernel(program, which < 0 ? name : "dispatch", NULL);
    cl_event event = NULL;
    bool ran = kernel && !clSetKernelArg(kernel, 0, sizeof(cl_mem), &device->out) &&
               !clSetKernelArg(kernel, 1, sizeof(cl_mem), &device->in) &&
               !clSetKernelArg(kernel, 2, SHARED_BYTES, NULL) &&
               !clSetKernelArg(kernel, 3, sizeof seven, &seven) &&
               (which < 0 || !clSetKernelArg(kernel, 4, sizeof which, &which)) &&
               !clEnqueueFillBuffer(device->queue, device->out, &zero, sizeof zero, 0, WORDS * sizeof *output,
                                    0, NULL, NULL) &&
               !clEnqueueNDRangeKernel(device->queue, kernel, shape->dimensions, NULL, shape->global,
                                       shape->local, 0, NULL, &event) &&
               !clWaitForEvents(1, &event) &&
               !clEnqueueReadBuffer(device->queue, device->out, CL_TRUE, 0, WORDS * sizeof *output, output, 0,
                                    NULL, NULL);
    if (event)
        clReleaseEvent(event);
    if (kernel)
        clReleaseKernel(kernel);
    return ran;
}

static bool words_match(uint32_t got, uint32_t expected, bool approximate)
{
    float a, b;
    memcpy(&a, &got, sizeof a);
    memcpy(&b, &expected, sizeof b);
    return got == expected || (approximate && fabsf(a - b) <= 1e-5f * fmaxf(1, fabsf(b)));
}

static bool outputs_match(const Batch *batch, const char *name, const uint32_t *got, const uint32_t *expected)
{
    bool written = false;
    for (int i = 0; i < WORDS; i++) {
        written |= expected[i] != 0;
        if (!words_match(got[i], expected[i], strstr(name, "_approx"))) {
            printf("FAILED %s: %s: word %d of item %d is 0x%08x, and 0x%08x on PoCL\n", batch->name, name,
                   i % WORDS_PER_ITEM, i / WORDS_PER_ITEM, got[i], expected[i]);
            return false;
        }
    }
    if (!written)
        printf("FAILED %s: %s writes nothing\n", batch->name, name);
    return written;
}

static bool compare_test(const Comparison *comparison, const Batch *batch, const cl_program programs[2],
                         const char *name, int which)
{
    uint32_t got[WORDS], expected[WORDS];
    for (int i = 0; i < (batch->whole_subgroups ? 1 : 2); i++) {
        bool simulated = run(&comparison->simulator, programs[0], name, -1, &shapes[i], got);
        if (!simulated || !run(&comparison->pocl, programs[1], name, which, &shapes[i], expected)) {
            printf("FAILED %s: %s does not run on %s\n", batch->name, name,
                   simulated ? "PoCL" : "the simulator");
            return false;
        }
        if (!outputs_match(batch, name, got, expected))
            return false;
    }
    return true;
}

void compare_batch(Comparison *comparison, const Batch *batch)
{
    char *defines = batch->simd ? format_text("-DSIMULATOR -DSIMD=%d %s", batch->simd, batch->ocloc_options)
                                : format_text("-DSIMULATOR %s", batch->ocloc_options);
    cl_program programs[2] = {build(comparison, &comparison->simulator, batch, defines, "\n"), NULL};
    free(defines);
    char list[8192] = "", *names[256], *rest = NULL;
    int count = 0;
    if (programs[0])
        require_success(clGetProgramInfo(programs[0], CL_PROGRAM_KERNEL_NAMES, sizeof list, list, NULL),
                        "listing the kernels");
    for (char *name = strtok_r(list, ";", &rest); name && count < 256; name = strtok_r(NULL, ";", &rest))
        names[count++] = name;
    bool as_functions = !strstr(batch->source, "LOCAL_ID");
    char *ending = as_functions ? write_dispatcher(names, count) : format_text("\n");
    if (count)
        programs[1] =
            build(comparison, &comparison->pocl, batch, as_functions ? "-DAS_FUNCTIONS" : "", ending);
    free(ending);
    comparison->failed += !programs[1];
    for (int i = 0; programs[1] && i < count; i++)
        ++*(compare_test(comparison, batch, programs, names[i], as_functions ? i : -1) ? &comparison->passed
                                                                                       : &comparison->failed);
    for (int i = 0; i < 2; i++)
        if (programs[i])
            clReleaseProgram(programs[i]);
    fflush(stdout);
}
