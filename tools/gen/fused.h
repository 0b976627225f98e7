/* xejit-gen --fused: the launches of a fused kernel's text file. */
#ifndef GEN_FUSED_H
#define GEN_FUSED_H

#include "fused/problem.h"
#include "planner/compile.h"

/* Start from a zeroed one, and close it even after a failure. */
typedef struct FusedFile {
    FusedProblem problem;
    xejit_engine *engine;
    xejit_op *op;
    double create_milliseconds;
    /* The launches that were asked for. */
    Step **steps;
    int step_count;
} FusedFile;

/* `arguments` are the file, its words, and --hw and --launch. */
void open_fused_file(Job *job, FusedFile *file, const char *const *arguments, int count);
void close_fused_file(FusedFile *file);

#endif
