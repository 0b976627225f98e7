#include "oracles/intel_driver.h"

#include "oracles/intel_tools.h"
#include "support/process.h"

enum { BUFFER_BYTES = 4096, MAX_STRUCT_BYTES = 4096 };

static bool has_driver(const char *product)
{
    ShellResult launch = run_shell(WITH_INTEL_DRIVER " %s true", product);
    fputs(launch.output, stderr);
    free(launch.output);
    return launch.status != EXIT_SKIPPED;
}

bool has_intel_tools_and_driver(void)
{
    IntelTools tools;
    return has_driver("pvc") && find_intel_tools(&tools, TOOLS_INSTALLED, HW_XEHPC);
}

bool has_newer_driver(void)
{
    return has_driver("--newer bmg");
}

IntelDriver open_intel_driver(void)
{
    IntelDriver driver = {0};
    cl_platform_id platform;
    char vendor[64] = "";
    if (clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS)
        clGetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof vendor, vendor, NULL);
    if (!getenv("SetCommandStreamReceiver") || !strstr(vendor, "Intel") ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &driver.device, NULL) != CL_SUCCESS) {
        fprintf(stderr, "Intel's driver has no device here: run this under scripts/with-intel-driver pvc\n");
        exit(EXIT_FAILURE);
    }
    driver.context = clCreateContext(NULL, 1, &driver.device, NULL, NULL, NULL);
    driver.queue = clCreateCommandQueueWithProperties(driver.context, driver.device, NULL, NULL);
    driver.buffer = clCreateBuffer(driver.context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, NULL);
    require_that(driver.context && driver.queue && driver.buffer, "opening Intel's driver");
    return driver;
}

void close_intel_driver(IntelDriver *driver)
{
    clReleaseMemObject(driver->buffer);
    clReleaseCommandQueue(driver->queue);
    clReleaseContext(driver->context);
}

const Target *target_of_driver(const IntelDriver *driver)
{
    enum { DEVICE_IP_VERSION = 0x4250 };
    cl_uint version = 0;
    clGetDeviceInfo(driver->device, DEVICE_IP_VERSION, sizeof version, &version, NULL);
    return target_with_ip_version(version);
}

typedef struct Declared {
    cl_uint pointers;
    size_t struct_bytes, group_lanes, slm_bytes;
} Declared;

/* Reads .ze_info as package_zebin lays it out, a key to a line. */
static Declared read_declarations(Bytes zebin)
{
    Bytes section = find_section(zebin, ".ze_info");
    char *info = format_text("%.*s", (int)section.size, section.data ? (const char *)section.data : "");
    Declared declared = {0};
    size_t latest_size = 0;
    for (char *rest = info, *line; (line = strsep(&rest, "\n"));) {
        size_t value = strtoul(line + strcspn(line, "0123456789"), NULL, 10);
        declared.pointers += strstr(line, "arg_bypointer") != NULL;
        if (strstr(line, " size:"))
            latest_size = value;
        else if (strstr(line, " source_offset:") && value + latest_size > declared.struct_bytes)
            declared.struct_bytes = value + latest_size;
        else if (strstr(line, " required_work_group_size:"))
            declared.group_lanes = value;
        else if (strstr(line, " slm_size:"))
            declared.slm_bytes = value;
    }
    free(info);
    return declared;
}

static char *compare_declarations(const IntelDriver *driver, cl_kernel kernel, const Declared *declared)
{
    cl_uint arguments = 0;
    cl_ulong slm_bytes = 0;
    size_t required[3] = {0}, largest = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    clGetKernelWorkGroupInfo(kernel, driver->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                             required, NULL);
    clGetKernelWorkGroupInfo(kernel, driver->device, CL_KERNEL_WORK_GROUP_SIZE, sizeof largest, &largest,
                             NULL);
    clGetKernelWorkGroupInfo(kernel, driver->device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof slm_bytes, &slm_bytes,
                             NULL);
    if (arguments == declared->pointers + (declared->struct_bytes > 0) &&
        required[0] == declared->group_lanes && largest >= required[0] && slm_bytes == declared->slm_bytes &&
        declared->struct_bytes <= MAX_STRUCT_BYTES)
        return NULL;
    return format_text(
        "the driver finds %u arguments, groups of %zu lanes (at most %zu) and %lu bytes of SLM", arguments,
        required[0], largest, slm_bytes);
}

static char *complain(const char *call, cl_int status)
{
    return status == CL_SUCCESS ? NULL : format_text("%s returned %d", call, status);
}

static char *enqueue(const IntelDriver *driver, cl_kernel kernel, const Declared *declared)
{
    uint8_t values[MAX_STRUCT_BYTES];
    for (int i = 0; i < MAX_STRUCT_BYTES; i++)
        values[i] = struct_byte(i);
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < declared->pointers && status == CL_SUCCESS; i++)
        status = clSetKernelArg(kernel, i, sizeof(cl_mem), i % 2 ? NULL : &driver->buffer);
    if (status == CL_SUCCESS && declared->struct_bytes)
        status = clSetKernelArg(kernel, declared->pointers, declared->struct_bytes, values);
    if (status != CL_SUCCESS)
        return complain("clSetKernelArg", status);
    const size_t local[3] = {declared->group_lanes, 1, 1}, global[3] = {3 * declared->group_lanes, 2, 2};
    status = clEnqueueNDRangeKernel(driver->queue, kernel, 3, NULL, global, local, 0, NULL, NULL);
    if (status != CL_SUCCESS)
        return complain("clEnqueueNDRangeKernel", status);
    return complain("clFinish", clFinish(driver->queue));
}

static char *build(const IntelDriver *driver, cl_program program)
{
    char log[1024] = "";
    cl_int status = clBuildProgram(program, 1, &driver->device, NULL, NULL, NULL);
    clGetProgramBuildInfo(program, driver->device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    return status == CL_SUCCESS ? NULL : format_text("clBuildProgram returned %d: %s", status, log);
}

char *check_launch(const IntelDriver *driver, Bytes zebin)
{
    cl_int status;
    const unsigned char *binary = zebin.data;
    cl_program program =
        clCreateProgramWithBinary(driver->context, 1, &driver->device, &zebin.size, &binary, NULL, &status);
    if (status != CL_SUCCESS)
        return complain("clCreateProgramWithBinary", status);
    Declared declared = read_declarations(zebin);
    cl_kernel kernel = NULL;
    char *complaint = build(driver, program);
    if (!complaint)
        complaint = complain("clCreateKernelsInProgram", clCreateKernelsInProgram(program, 1, &kernel, NULL));
    if (!complaint)
        complaint = compare_declarations(driver, kernel, &declared);
    if (!complaint)
        complaint = enqueue(driver, kernel, &declared);
    if (kernel)
        clReleaseKernel(kernel);
    clReleaseProgram(program);
    return complaint;
}
