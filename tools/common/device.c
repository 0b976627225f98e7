#include "device.h"

#include "environment.h"
#include "xejit/sim.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 64 };

__attribute__((format(printf, 2, 3))) static bool fail(ToolDevice *device, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->error, sizeof device->error, format, arguments);
    va_end(arguments);
    return false;
}

bool tool_parse_device_choice(const char *text, ToolDeviceChoice *choice)
{
    static const char *const models[] = {"xehpc", "xe2", "xe3", "xehpg"};
    memset(choice, 0, sizeof *choice);
    choice->simulator = strncasecmp(text, "sim", 3) == 0;
    if (!choice->simulator && strncasecmp(text, "gpu", 3) != 0)
        return false;
    if (text[3] != ':')
        return !text[3];
    const char *detail = text + 4;
    if (!choice->simulator) {
        size_t digits = strspn(detail, "0123456789");
        choice->index = (int)strtol(detail, NULL, 10);
        return digits >= 1 && digits <= 3 && !detail[digits];
    }
    for (size_t i = 0; i < sizeof models / sizeof models[0]; i++)
        if (strcasecmp(detail, models[i]) == 0)
            snprintf(choice->hw, sizeof choice->hw, "%s", models[i]);
    return choice->hw[0];
}

static bool is_simulator(cl_platform_id platform)
{
    char name[256] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    return strncmp(name, XEJIT_SIM_PLATFORM_PREFIX, strlen(XEJIT_SIM_PLATFORM_PREFIX)) == 0;
}

/* Takes the chosen GPU if it exists, and notes a simulator that the loader lists. */
static void scan_platforms(ToolDevice *device, const ToolDeviceChoice *choice, cl_platform_id *simulator)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    int supported = 0;
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id gpus[MAX_DEVICES];
        cl_uint count;
        if (is_simulator(platforms[p])) {
            *simulator = platforms[p];
        } else if (!choice->simulator && clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_GPU, MAX_DEVICES, gpus,
                                                        &count) == CL_SUCCESS) {
            for (cl_uint i = 0; i < count && i < MAX_DEVICES; i++) {
                if (xejit_device_check(gpus[i]) == XEJIT_SUCCESS && supported++ == choice->index) {
                    device->platform = platforms[p];
                    device->device = gpus[i];
                }
            }
        }
    }
}

/* The loader dispatches through each object's own table, so it serves a driver that it has not listed. */
static bool load_simulator(ToolDevice *device, const char *path, cl_platform_id *platform)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(device, "cannot load the simulator: %s", dlerror());
    void *(*find)(const char *);
    cl_int (*list_platforms)(cl_uint, cl_platform_id *, cl_uint *);
    void *address = dlsym(library, "clGetExtensionFunctionAddress");
    memcpy(&find, &address, sizeof find);
    address = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    memcpy(&list_platforms, &address, sizeof list_platforms);
    if (!list_platforms || list_platforms(1, platform, NULL) != CL_SUCCESS)
        return fail(device, "the simulator %s offers no platform: check XEJIT_SIM_HW", path);
    return true;
}

static bool find_device(ToolDevice *device, const ToolDeviceChoice *choice)
{
    char path[PATH_MAX] = "libxejit-sim.so";
    tool_path_from_program("../lib/libxejit-sim.so", path, sizeof path);
    setenv("XEJIT_SIM_STRICT", "1", 0);
    if (choice->hw[0])
        setenv("XEJIT_SIM_HW", choice->hw, 1);
    if (choice->simulator) /* spares loading the other drivers */
        setenv("OCL_ICD_VENDORS", path, 0);
    cl_platform_id simulator = NULL;
    scan_platforms(device, choice, &simulator);
    if (device->device)
        return true;
    if (choice->index)
        return fail(device, "there is no supported Intel GPU number %d", choice->index);
    if (!simulator && !load_simulator(device, path, &simulator))
        return false;
    device->platform = simulator;
    device->is_simulator = true;
    cl_int status = clGetDeviceIDs(simulator, CL_DEVICE_TYPE_GPU, 1, &device->device, NULL);
    return status == CL_SUCCESS ||
           fail(device, "the simulator has no device (OpenCL error %d): check XEJIT_SIM_HW", status);
}

static void describe(ToolDevice *device, const ToolDeviceChoice *choice)
{
    const char *hw = xejit_engine_hw(device->engine);
    if (device->is_simulator) {
        snprintf(device->label, sizeof device->label, "sim:%s", hw);
        snprintf(device->description, sizeof device->description,
                 "%susing the %s simulator; times are modelled",
                 choice->simulator ? "" : "no supported Intel GPU: ", hw);
        return;
    }
    char name[200] = "";
    clGetDeviceInfo(device->device, CL_DEVICE_NAME, sizeof name, name, NULL);
    snprintf(device->label, sizeof device->label, "gpu%s%.0d", choice->index ? ":" : "", choice->index);
    snprintf(device->description, sizeof device->description, "using %s (%s)", name, hw);
}

bool tool_open_device(ToolDevice *device, const ToolDeviceChoice *choice)
{
    *device = (ToolDevice){0};
    if (!find_device(device, choice))
        return false;
    cl_int status;
    device->context = clCreateContext(NULL, 1, &device->device, NULL, NULL, &status);
    if (status != CL_SUCCESS)
        return fail(device, "clCreateContext failed with OpenCL error %d", status);
    if (xejit_engine_create(device->context, device->device, &device->engine) != XEJIT_SUCCESS) {
        tool_close_device(device);
        return fail(device, "%s", xejit_last_error());
    }
    describe(device, choice);
    return true;
}

cl_command_queue tool_create_queue(ToolDevice *device, bool timing_only, uint64_t shuffle_seed)
{
    cl_queue_properties properties[7] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE},
                        *end = properties + 2;
    if (device->is_simulator && timing_only) {
        *end++ = CL_QUEUE_TIMING_ONLY_XEJIT;
        *end++ = 1;
    }
    if (device->is_simulator && shuffle_seed) {
        *end++ = CL_QUEUE_SHUFFLE_SEED_XEJIT;
        *end++ = shuffle_seed;
    }
    cl_int status;
    cl_command_queue queue =
        clCreateCommandQueueWithProperties(device->context, device->device, properties, &status);
    if (status == CL_SUCCESS)
        return queue;
    fail(device, "clCreateCommandQueueWithProperties failed with OpenCL error %d", status);
    return NULL;
}

void tool_close_device(ToolDevice *device)
{
    if (device->engine)
        xejit_engine_destroy(device->engine);
    if (device->context)
        clReleaseContext(device->context);
    device->engine = NULL;
    device->context = NULL;
}
