/* Intel's OpenCL driver as a judge of our binaries. The process must run under scripts/with-intel-driver. */
#ifndef XEJIT_TESTS_ORACLES_INTEL_DRIVER_H
#define XEJIT_TESTS_ORACLES_INTEL_DRIVER_H

#include <CL/cl.h>

#include "emit/emit.h"

typedef struct IntelDriver {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer;
} IntelDriver;

/* Shell words. The launcher takes pvc, dg2 or "--newer PRODUCT", and then a command. */
#define WITH_INTEL_DRIVER "'" XEJIT_SOURCE_DIR "/scripts/with-intel-driver'"
#define CHECK_ZEBINS "'" XEJIT_BINARY_DIR "/tests/bin/check-zebins'"

/* Says what is missing on standard error. */
bool has_intel_tools_and_driver(void);
bool has_newer_driver(void);

/* Ends the process where the first platform is not Intel's. */
IntelDriver open_intel_driver(void);
void close_intel_driver(IntelDriver *driver);
/* The GPU that it poses as, or NULL where xejit has no code for that. */
const Target *target_of_driver(const IntelDriver *driver);

/* Byte `index` of the struct that check_launch passes by value. */
static inline uint8_t struct_byte(int index)
{
    return (uint8_t)(0x81 + 7 * index);
}

/* The driver builds the zebin, finds the arguments and group size that it declares, takes the arguments
 * (every second pointer NULL), and enqueues the kernel. Returns NULL, or a complaint that the caller frees.
 */
char *check_launch(const IntelDriver *driver, Bytes zebin);

#endif
