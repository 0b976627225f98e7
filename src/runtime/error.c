#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[REASON_BYTES];

const char *xejit_last_error(void)
{
    return last_error;
}

const char *xejit_status_name(xejit_status status)
{
    static const char *const names[] = {"success",        "invalid argument",   "unimplemented",
                                        "out of memory",  "unsupported device", "OpenCL error",
                                        "internal error", "file error"};
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}

const char *xejit_version(void)
{
    return XEJIT_VERSION_STRING;
}

xejit_status report(xejit_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}

xejit_status status_of_opencl(cl_int error)
{
    bool is_memory = error == CL_OUT_OF_HOST_MEMORY || error == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return is_memory ? XEJIT_OUT_OF_MEMORY : XEJIT_OPENCL_ERROR;
}

xejit_status report_opencl(cl_int error, const char *call)
{
    return report(status_of_opencl(error), "%s failed with OpenCL error %d", call, error);
}

xejit_status run_job(void (*work)(Job *job, void *context), void *context)
{
    Job job = {0};
    xejit_status status = job_try(&job, work, context);
    job_release(&job);
    return status == XEJIT_SUCCESS ? status : report(status, "%s", job.reason);
}

void pass_on(Job *job, xejit_status status)
{
    if (status != XEJIT_SUCCESS)
        job_fail(job, status, "%s", last_error);
}
