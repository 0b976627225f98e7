/* The one platform, its one device, and the entry points that the ICD loader looks up. */
#include "sim/icd/objects.h"

#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static struct _cl_platform_id the_platform = {{.dispatch = &icd_dispatch, .kind = KIND_PLATFORM}};
static struct _cl_device_id the_device = {.object = {.dispatch = &icd_dispatch, .kind = KIND_DEVICE}};

static void choose_gpu(void)
{
    const char *key = getenv("XEJIT_SIM_HW");
    the_device.gpu = sim_product_find(key && *key ? key : "xehpc");
    if (!the_device.gpu)
        complain(CL_DEVICE_NOT_FOUND, "XEJIT_SIM_HW is '%s'; expected xehpc, xe2, xe3 or xehpg", key);
}

cl_platform_id icd_platform(void)
{
    return &the_platform;
}

uint64_t device_memory_bytes(const SimProduct *gpu)
{
    return (uint64_t)gpu->memory_gigabytes << 30;
}

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms)
{
    if (platforms ? !num_entries : !num_platforms)
        return CL_INVALID_VALUE;
    if (platforms)
        *platforms = &the_platform;
    if (num_platforms)
        *num_platforms = 1;
    return CL_SUCCESS;
}

EXPORTED cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms)
{
    return clGetPlatformIDs(num_entries, platforms, num_platforms);
}

EXPORTED cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                                  size_t *size_ret)
{
    if (platform && platform != &the_platform)
        return CL_INVALID_PLATFORM;
    Query query = {size, value, size_ret};
    switch (name) {
    case CL_PLATFORM_PROFILE: return reply_string(query, "FULL_PROFILE");
    case CL_PLATFORM_VERSION: return reply_string(query, "OpenCL 3.0 xejit " XEJIT_VERSION_STRING);
    case CL_PLATFORM_NUMERIC_VERSION: return REPLY(query, cl_version, CL_MAKE_VERSION(3, 0, 0));
    /* oneDNN takes only a platform with "Intel" in its name and in its vendor. */
    case CL_PLATFORM_NAME:
        return reply_string(query, XEJIT_SIM_PLATFORM_PREFIX " simulator of Intel Xe GPUs");
    case CL_PLATFORM_VENDOR: return reply_string(query, "xejit, simulating Intel");
    case CL_PLATFORM_EXTENSIONS: return reply_string(query, "cl_khr_icd cl_intel_unified_shared_memory");
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
        return REPLY(query, cl_name_version, {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"},
                     {CL_MAKE_VERSION(1, 0, 0), "cl_intel_unified_shared_memory"});
    case CL_PLATFORM_HOST_TIMER_RESOLUTION: return REPLY(query, cl_ulong, 0);
    case CL_PLATFORM_ICD_SUFFIX_KHR: return reply_string(query, "XEJIT");
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint num_entries,
                      cl_device_id *devices, cl_uint *num_devices)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (platform && platform != &the_platform)
        return CL_INVALID_PLATFORM;
    if (devices ? !num_entries : !num_devices)
        return CL_INVALID_VALUE;
    pthread_once(&once, choose_gpu);
    bool found = the_device.gpu && type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT);
    if (num_devices)
        *num_devices = found;
    if (devices && found)
        *devices = &the_device;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

/* clang-format off */
#define EXTENSION_FUNCTION(name) {#name, (void (*)(void))(name)}
/* clang-format on */

EXPORTED void *clGetExtensionFunctionAddress(const char *name)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } functions[] = {
        EXTENSION_FUNCTION(clIcdGetPlatformIDsKHR),        EXTENSION_FUNCTION(clGetPlatformInfo),
        EXTENSION_FUNCTION(clHostMemAllocINTEL),           EXTENSION_FUNCTION(clDeviceMemAllocINTEL),
        EXTENSION_FUNCTION(clSharedMemAllocINTEL),         EXTENSION_FUNCTION(clMemFreeINTEL),
        EXTENSION_FUNCTION(clMemBlockingFreeINTEL),        EXTENSION_FUNCTION(clGetMemAllocInfoINTEL),
        EXTENSION_FUNCTION(clSetKernelArgMemPointerINTEL), EXTENSION_FUNCTION(clEnqueueMemFillINTEL),
        EXTENSION_FUNCTION(clEnqueueMemsetINTEL),          EXTENSION_FUNCTION(clEnqueueMemcpyINTEL),
        EXTENSION_FUNCTION(clEnqueueMigrateMemINTEL),      EXTENSION_FUNCTION(clEnqueueMemAdviseINTEL),
    };
    for (size_t i = 0; name && i < sizeof functions / sizeof *functions; i++)
        if (!strcmp(functions[i].name, name))
            return (void *)functions[i].function;
    return NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name)
{
    return platform == &the_platform ? clGetExtensionFunctionAddress(name) : NULL;
}
