/* The border between jobs, which fail by jumping, and the API, which returns statuses. */
#ifndef XEJIT_RUNTIME_ERROR_H
#define XEJIT_RUNTIME_ERROR_H

#include "ir/job.h"
#include "xejit/xejit.h"

/* Sets this thread's last error, and returns `status`. */
xejit_status report(xejit_status status, const char *format, ...) PRINTF_LIKE(2);
xejit_status status_of_opencl(cl_int error);
xejit_status report_opencl(cl_int error, const char *call);
/* Runs `work` in a job of its own, and reports its failure. */
xejit_status run_job(void (*work)(Job *job, void *context), void *context);
/* Fails the job with the error that has been reported, unless `status` is success. */
void pass_on(Job *job, xejit_status status);

#define REQUIRE_ARGUMENT(pointer)                                                        \
    do {                                                                                 \
        if (!(pointer))                                                                  \
            return report(XEJIT_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #pointer); \
    } while (0)

#endif
