#include "environment.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void tool_adopt_onednn_environment(void)
{
    static const struct {
        const char *theirs, *ours;
    } variables[] = {
        {"desc", "XEJIT_DESC"},
        {"ONEDNN_VERBOSE", "XEJIT_VERBOSE"},
        {"ONEDNN_GPU_CONV_PLAN_REGISTRY_PATH", "XEJIT_REGISTRY"},
    };
    for (size_t i = 0; i < sizeof variables / sizeof variables[0]; i++) {
        const char *value = getenv(variables[i].theirs);
        if (value && *value)
            setenv(variables[i].ours, value, 0);
    }
}

bool tool_path_from_program(const char *relative, char *path, size_t size)
{
    char program[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? strrchr(program, '/') : NULL;
    if (!slash)
        return false;
    *slash = '\0';
    return (size_t)snprintf(path, size, "%s/%s", program, relative) < size;
}
