/* What the xejit simulator adds to OpenCL. Its CL_PLATFORM_NAME starts with XEJIT_SIM_PLATFORM_PREFIX. */
#ifndef XEJIT_SIM_H
#define XEJIT_SIM_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

#define XEJIT_SIM_PLATFORM_PREFIX "xejit"

/* ---- Properties for clCreateCommandQueueWithProperties. Each overrides its environment variable. ---- */

/* Nonzero: launches are timed but not run, and no tensor is touched. XEJIT_SIM_TIMING_ONLY=1. */
#define CL_QUEUE_TIMING_ONLY_XEJIT 0x7E00
/* Nonzero: work-groups run in an order drawn from this seed. XEJIT_SIM_SHUFFLE=SEED. */
#define CL_QUEUE_SHUFFLE_SEED_XEJIT 0x7E01
/* Nonzero: a missing hardware workaround fails the launch. XEJIT_SIM_STRICT=1. */
#define CL_QUEUE_STRICT_XEJIT 0x7E02

/* ---- Queries for clGetDeviceInfo ---- */

/* char[]: "xehpc", "xe2", "xe3" or "xehpg", as XEJIT_SIM_HW chose. */
#define CL_DEVICE_HW_XEJIT 0x7E10
/* cl_ulong: nanoseconds of CPU time that the process has spent loading binaries and making kernels. */
#define CL_DEVICE_LOAD_TIME_XEJIT 0x7E11

#ifdef __cplusplus
}
#endif
#endif
