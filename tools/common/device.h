/* Choosing and opening the device that a tool runs on. */
#ifndef TOOL_DEVICE_H
#define TOOL_DEVICE_H

#include "xejit/xejit.h"

#include <stdbool.h>

typedef struct ToolDeviceChoice {
    bool simulator;
    char hw[8]; /* of the simulator; empty for XEJIT_SIM_HW's */
    int index;  /* among the supported Intel GPUs */
} ToolDeviceChoice;

typedef struct ToolDevice {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    xejit_engine *engine;
    bool is_simulator;
    char label[24];        /* "gpu", "gpu:1" or "sim:xehpc" */
    char description[256]; /* a sentence for the user */
    char error[512];       /* why the latest call failed */
} ToolDevice;

#define TOOL_DEVICE_CHOICES "gpu[:INDEX] or sim[:xehpc|xe2|xe3|xehpg]"

/* False unless `text` is one of TOOL_DEVICE_CHOICES. */
bool tool_parse_device_choice(const char *text, ToolDeviceChoice *choice);
/* "gpu" falls back on the simulator. The simulator is strict unless XEJIT_SIM_STRICT says otherwise, and is
 * one GPU for the life of the process. */
bool tool_open_device(ToolDevice *device, const ToolDeviceChoice *choice);
/* A profiling queue, or NULL. The last two arguments apply to the simulator; see xejit/sim.h. */
cl_command_queue tool_create_queue(ToolDevice *device, bool timing_only, uint64_t shuffle_seed);
void tool_close_device(ToolDevice *device);

#endif
