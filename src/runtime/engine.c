#include "runtime/engine.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEVICE_IP_VERSION_INTEL = 0x4250,
    INTEL_VENDOR_ID = 0x8086,
    DEFAULT_CACHE_BYTES = 64 << 20,
    MAX_CORES = 4096,
    /* Where the kernel does not describe the GPU, Intel's driver reports an L3 of 0, or 1 KiB for each stack.
     */
    PLACEHOLDER_L3_BYTES = 4 << 10
};

static xejit_status refuse_gpu(const char *name)
{
    char supported[64] = "", *end = supported;
    for (Hw hw = 0; hw < HW_COUNT; hw++)
        end = stpcpy(stpcpy(end, " "), target_of(hw)->name);
    return report(XEJIT_UNSUPPORTED_DEVICE, "xejit has no code for %s; it supports%s", name, supported);
}

xejit_status find_target(const char *hw, const Target **target)
{
    *target = target_named(hw);
    return *target ? XEJIT_SUCCESS : refuse_gpu(hw);
}

static xejit_status identify(cl_device_id device, const Target **target)
{
    cl_uint vendor = 0, version = 0;
    cl_int error = clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL);
    if (error == CL_SUCCESS && vendor == INTEL_VENDOR_ID)
        error = clGetDeviceInfo(device, DEVICE_IP_VERSION_INTEL, sizeof version, &version, NULL);
    /* Intel's other devices do not know the query. */
    if (error != CL_SUCCESS && error != CL_INVALID_VALUE)
        return report_opencl(error, "clGetDeviceInfo");
    *target = target_with_ip_version(version);
    const char *stepping = early_stepping(version);
    if (*target && !stepping)
        return XEJIT_SUCCESS;

    char name[256] = "an unnamed device", description[320];
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    snprintf(description, sizeof description, "%s (IP version 0x%x)", name, version);
    if (stepping)
        return report(XEJIT_UNSUPPORTED_DEVICE,
                      "%s is an early stepping, %s, and needs hardware workarounds that xejit lacks",
                      description, stepping);
    return refuse_gpu(description);
}

xejit_status xejit_device_check(cl_device_id device)
{
    REQUIRE_ARGUMENT(device);
    const Target *target;
    return identify(device, &target);
}

static int verbosity_of(const char *setting)
{
    if (!setting || !*setting || strcmp(setting, "0") == 0 || strcmp(setting, "none") == 0)
        return VERBOSE_OFF;
    return strstr(setting, "debuginfo=") ? VERBOSE_LISTINGS : VERBOSE_CALLS;
}

static void ask_device(Job *job, const xejit_engine *engine, cl_device_info name, size_t bytes, void *answer)
{
    cl_int error = clGetDeviceInfo(engine->device, name, bytes, answer, NULL);
    if (error != CL_SUCCESS)
        pass_on(job, report_opencl(error, "clGetDeviceInfo"));
}

static void query_device(Job *job, xejit_engine *engine)
{
    pass_on(job, identify(engine->device, &engine->target));
    cl_uint eus = 0;
    cl_ulong l3_bytes = 0;
    cl_platform_id platform = NULL;
    ask_device(job, engine, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof eus, &eus);
    ask_device(job, engine, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, sizeof l3_bytes, &l3_bytes);
    ask_device(job, engine, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform);
    ask_device(job, engine, CL_DEVICE_LOCAL_MEM_SIZE, sizeof engine->slm_bytes, &engine->slm_bytes);
    ask_device(job, engine, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof engine->group_size, &engine->group_size);
    engine->cores = max_int((int)eus / engine->target->eus_per_core, 1);
    engine->l3_bytes = l3_bytes > PLACEHOLDER_L3_BYTES ? (int64_t)l3_bytes : 0;
    void *function = clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgMemPointerINTEL");
    memcpy(&engine->set_usm_argument, &function, sizeof function);
}

static void set_up(Job *job, void *context)
{
    xejit_engine *engine = context;
    if (engine->context)
        query_device(job, engine);
    engine->registry = load_registry(job, engine->target->hw, engine->l3_bytes);
    const char *tuning = getenv("XEJIT_TUNING");
    if (tuning && *tuning)
        load_tuning(job, &engine->tuning, tuning, engine->target->hw);
    engine->verbosity = verbosity_of(getenv("XEJIT_VERBOSE"));
    const char *dump_folder = getenv("XEJIT_DUMP");
    if (dump_folder && *dump_folder) {
        Text copy = {.job = job};
        text_append(&copy, "%s", dump_folder);
        engine->dump_folder = copy.chars;
    }
    cl_int error = engine->context ? clRetainContext(engine->context) : CL_SUCCESS;
    if (error != CL_SUCCESS)
        pass_on(job, report_opencl(error, "clRetainContext"));
}

/* From a context and a device, or else from a target and its cores. */
static xejit_status create_engine(cl_context context, cl_device_id device, const Target *target, int cores,
                                  xejit_engine **engine)
{
    xejit_engine *made = calloc(1, sizeof *made);
    Epoch *first_epoch = made ? new_epoch() : NULL;
    if (!first_epoch) {
        free(made);
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for an engine");
    }
    made->context = context;
    made->device = device;
    made->target = target;
    made->cores = cores;
    made->cache_limit = DEFAULT_CACHE_BYTES;
    xejit_status status = job_try(&made->arena, set_up, made);
    if (status != XEJIT_SUCCESS) {
        report(status, "%s", made->arena.reason);
        job_release(&made->arena);
        free(first_epoch);
        free(made);
        return status;
    }
    atomic_init(&made->references, 1);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->kernel_finished, NULL);
    init_scratch_pool(&made->scratch, context);
    init_retirement(&made->retirement, first_epoch);
    *engine = made;
    return XEJIT_SUCCESS;
}

xejit_status xejit_engine_create(cl_context context, cl_device_id device, xejit_engine **engine)
{
    REQUIRE_ARGUMENT(engine);
    *engine = NULL;
    REQUIRE_ARGUMENT(context);
    REQUIRE_ARGUMENT(device);
    return create_engine(context, device, NULL, 0, engine);
}

xejit_status xejit_engine_create_offline(const char *hw, int cores, xejit_engine **engine)
{
    REQUIRE_ARGUMENT(engine);
    *engine = NULL;
    REQUIRE_ARGUMENT(hw);
    if (cores < 1 || cores > MAX_CORES)
        return report(XEJIT_INVALID_ARGUMENT, "%d cores: expected 1 to %d", cores, MAX_CORES);
    const Target *target;
    xejit_status status = find_target(hw, &target);
    return status == XEJIT_SUCCESS ? create_engine(NULL, NULL, target, cores, engine) : status;
}

void xejit_engine_destroy(xejit_engine *engine)
{
    if (!engine || atomic_fetch_sub(&engine->references, 1) > 1)
        return;
    trim_cache(engine, 0);
    destroy_retirement(&engine->retirement);
    destroy_scratch_pool(&engine->scratch);
    if (engine->context)
        clReleaseContext(engine->context);
    pthread_mutex_destroy(&engine->lock);
    pthread_cond_destroy(&engine->kernel_finished);
    job_release(&engine->arena);
    free(engine);
}

const char *xejit_engine_hw(const xejit_engine *engine)
{
    return engine ? engine->target->name : "";
}
