/* What the tools take from their surroundings. */
#ifndef TOOL_ENVIRONMENT_H
#define TOOL_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* Copies oneDNN's variables (desc, ONEDNN_VERBOSE...) to their XEJIT_ counterparts, where those are unset. */
void tool_adopt_onednn_environment(void);
/* The path of `relative`, such as "../lib", from the running program's folder. */
bool tool_path_from_program(const char *relative, char *path, size_t size);

#endif
