/* Sets the simulator's times for oneDNN's v2 convolutions beside the times that oneDNN fitted on hardware. */
#ifndef XEJIT_TOOLS_CALIBRATE_H
#define XEJIT_TOOLS_CALIBRATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef enum Direction { FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS } Direction;
typedef enum Dim { DIM_G, DIM_MB, DIM_IC, DIM_OC, DIM_H, DIM_W, DIM_KH, DIM_KW, DIM_COUNT } Dim;
typedef enum Tensor { SRC, WEI, DST, TENSOR_COUNT } Tensor;

typedef struct DataType {
    const char *name;
    int bytes, onednn_code;
} DataType;

/* Unit strides, and the padding that keeps the image's size. */
typedef struct Problem {
    int64_t size[DIM_COUNT];
} Problem;

typedef struct Plan {
    char descriptor[512];
    Direction direction;
    bool depthwise, dpas, block_2d;
    const DataType *types[TENSOR_COUNT];
    int64_t iter[DIM_COUNT], threads[DIM_COUNT], multiple[DIM_COUNT];
    double t0, a_kl, b_kl, a_wp, b_wp;
} Plan;

/* Returns NULL, or what is wrong. */
const char *parse_descriptor(const char *text, Plan *plan);
const char *parse_plan(const char *line, Plan *plan);
/* From the range on which the plan was fitted. False if its tiles leave no problem there. */
bool draw_problem(const Plan *plan, uint64_t *seed, Problem *problem);
double fitted_nanoseconds(const Plan *plan, const Problem *problem);
double problem_operations(const Problem *problem);
void print_problem(const Problem *problem, FILE *file);

/* oneDNN reads its descriptor once, so this can be called once in a process. It prints why it fails. */
bool time_with_onednn(const char *library, const Plan *plan, const Problem *problems, size_t count,
                      double *nanoseconds);

typedef struct Sample {
    const Plan *plan;
    unsigned row; /* of the table, from 0. Even rows are for tuning and odd ones are held out */
    Problem problem;
    double fitted, modelled;
} Sample;

/* False means no memory. */
bool print_summary(const Sample *samples, size_t count, FILE *file);
void print_scatter_plot(const Sample *samples, size_t count, FILE *file);

#endif
