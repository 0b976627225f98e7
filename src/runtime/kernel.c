/* One kernel: compiled, loaded as a program from binary, and kept with its launch recipe. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "ir/clock.h"
#include "planner/text_file.h"
#include "runtime/engine.h"

typedef struct Build {
    const xejit_engine *engine;
    Kernel *kernel;
} Build;

static void *keep(Job *job, Kernel *kernel, const void *data, size_t bytes)
{
    void *copy = malloc(bytes);
    if (!copy)
        job_fail(job, XEJIT_OUT_OF_MEMORY, "no host memory for a kernel");
    kernel->bytes += bytes;
    return bytes ? memcpy(copy, data, bytes) : copy;
}

static void dump(Job *job, const char *folder, const Binary *binary)
{
    Text path = {.job = job};
    text_append(&path, "%s/%s.zebin", folder, binary->name);
    FILE *file = fopen(path.chars, "wb");
    bool written = file && fwrite(binary->zebin.data, 1, binary->zebin.size, file) == binary->zebin.size;
    if (!file || fclose(file) != 0 || !written)
        job_fail(job, XEJIT_FILE_ERROR, "cannot write %s, for XEJIT_DUMP: %s", path.chars, strerror(errno));
}

/* Intel's driver then recompiles every program, on any GPU, and ours hold nothing to recompile. It reads the
 * setting as a number. */
static bool is_send_workaround_off(void)
{
    const char *setting = getenv("ONEAPI_PVC_SEND_WAR_WA");
    return setting && strtoll(setting, NULL, 10) == 0;
}

static void load(Job *job, const xejit_engine *engine, Kernel *kernel, Bytes zebin)
{
    kernel->next_epoch = new_epoch();
    if (!kernel->next_epoch)
        job_fail(job, XEJIT_OUT_OF_MEMORY, "no host memory for a kernel");
    const unsigned char *data = zebin.data;
    const char *call = "clCreateProgramWithBinary";
    cl_int error;
    /* Intel's OpenCL over Level Zero returns a program even with an error. */
    cl_program program =
        clCreateProgramWithBinary(engine->context, 1, &engine->device, &zebin.size, &data, NULL, &error);
    if (error == CL_SUCCESS) {
        call = "clBuildProgram";
        error = clBuildProgram(program, 1, &engine->device, NULL, NULL, NULL);
    }
    if (error == CL_SUCCESS) {
        call = "clCreateKernel";
        kernel->kernel = clCreateKernel(program, kernel->name, &error);
    }
    if (program)
        clReleaseProgram(program);
    if (error == CL_INVALID_BINARY && is_send_workaround_off())
        job_fail(job, XEJIT_OPENCL_ERROR,
                 "the driver loads no native binary while ONEAPI_PVC_SEND_WAR_WA=0: unset it");
    if (error != CL_SUCCESS)
        pass_on(job, report_opencl(error, call));
}

static void check_limits(Job *job, const xejit_engine *engine, const KernelInterface *interface)
{
    int group_size = interface->threads * interface->simd;
    if ((size_t)group_size > engine->group_size || (cl_ulong)interface->slm_bytes > engine->slm_bytes)
        job_fail(job, XEJIT_UNSUPPORTED_DEVICE,
                 "a kernel needs work-groups of %d with %d bytes of SLM, and the device allows %zu with %zu",
                 group_size, interface->slm_bytes, engine->group_size, (size_t)engine->slm_bytes);
}

static void build(Job *job, void *context)
{
    const xejit_engine *engine = ((Build *)context)->engine;
    Kernel *kernel = ((Build *)context)->kernel;
    double start = milliseconds_now();
    Text plan = {.job = job}, ir = plan, allocated = plan, assembly = plan, description = plan;
    bool lists = engine->verbosity == VERBOSE_LISTINGS;
    Binary binary = compile_kernel(job, &kernel->key,
                                   lists ? (Listings){&plan, &ir, &allocated, &assembly} : (Listings){0});
    if (engine->dump_folder)
        dump(job, engine->dump_folder, &binary);

    const LaunchRecipe *recipe = &binary.recipe;
    kernel->bytes = sizeof *kernel + binary.code.size; /* the driver keeps a copy of the code */
    kernel->recipe = *recipe;
    kernel->recipe.tape = NULL;
    kernel->recipe.arguments = NULL;
    kernel->recipe.tape = keep(job, kernel, recipe->tape, sizeof(TapeEntry) * (size_t)recipe->tape_count);
    kernel->recipe.arguments =
        keep(job, kernel, recipe->arguments, sizeof(Argument) * (size_t)recipe->argument_count);
    print_key(&description, &kernel->key);
    kernel->description = keep(job, kernel, description.chars, description.length + 1);
    strncpy(kernel->name, binary.name, sizeof kernel->name - 1);
    kernel->zebin = (Bytes){keep(job, kernel, binary.zebin.data, binary.zebin.size), binary.zebin.size};
    if (engine->context) {
        check_limits(job, engine, &binary.program->interface);
        load(job, engine, kernel, binary.zebin);
    }

    if (engine->verbosity) {
        Text time = {.job = job};
        print_numbers(&time, &(double){milliseconds_now() - start}, 1);
        printf("xejit_verbose,create,%s,%s,%s\n", kernel->name, kernel->description,
               time.chars + strlen(" "));
    }
    if (lists)
        printf("// plan\n%s// IR\n%s// IR after allocation\n%s// assembly\n%s", plan.chars, ir.chars,
               allocated.chars, assembly.chars);
}

xejit_status build_kernel(const xejit_engine *engine, Kernel *kernel)
{
    return run_job(build, &(Build){engine, kernel});
}

void destroy_kernel(xejit_engine *engine, Kernel *kernel)
{
    if (kernel->kernel)
        retire_kernel(&engine->retirement, kernel->kernel, kernel->next_epoch);
    else
        free(kernel->next_epoch);
    pthread_mutex_destroy(&kernel->launch_lock);
    free(kernel->recipe.tape);
    free(kernel->recipe.arguments);
    free(kernel->description);
    free(kernel->zebin.data);
    free(kernel);
}
