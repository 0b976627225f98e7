/* What the tools write. A failed write is remembered with its cause, so printing needs no error paths. */
#ifndef TOOL_OUTPUT_H
#define TOOL_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

/* It must not move while it is open. */
typedef struct ToolOutput {
    FILE *stream;
    int descriptor;
    int error;  /* the errno of the first failure */
    bool syncs; /* a flush waits for the disk */
} ToolOutput;

/* Creates or empties the file. */
bool tool_open_output(ToolOutput *output, const char *path);
/* Returns whether the file was opened and all of it was written. */
bool tool_close_output(ToolOutput *output);

/* Returns the exit status of `run`. Where standard output could not be written it says why, and 0 becomes 1.
 */
int tool_main(const char *name, int (*run)(int argc, char **argv), int argc, char **argv);

#endif
