/* A checked GroupNorm, and what its graphs are written with.
 *
 *     group_norm_forward.c, group_norm_backward.c    what is computed
 *     group_norm_tiles.c                             each graph's space and tile
 *     group_norm_values.c                            its loads and stores, and the normalised value
 */
#ifndef XEJIT_PLANNER_OPS_GROUP_NORM_H
#define XEJIT_PLANNER_OPS_GROUP_NORM_H

#include "ir/expand_expr.h"
#include "planner/fused/fused.h"

/* A tensor that it lacks has type NONE. */
typedef struct Norm {
    Schedule *schedule;
    float epsilon;
    bool has_given_statistics;
    bool is_planar; /* a tile's columns are pixels, and not channels */
    int retries;    /* for each of its graphs */
    int64_t groups, sizes[AXES];
    Problem *problem;      /* A is src, B is diff_dst and C is the output, with its post-ops */
    Memory mean, variance; /* groups lie along AXIS_CHANNEL */
    Memory scale, shift, diff_scale, diff_shift;
} Norm;

/* No tensor is empty. */
void add_group_norm_forward(const Norm *norm);
void add_group_norm_backward(const Norm *norm);

/* ---- Spaces ---- */

/* The dimensions of a graph over pixels are the axes of an activation. */
enum { PIXEL_DIMS = 1 << AXIS_DEPTH | 1 << AXIS_HEIGHT | 1 << AXIS_WIDTH, PART_DIM = AXIS_GROUP };
/* A graph over records reduces each row of some small matrices. */
enum { ROW_DIM, RECORD_DIM };

typedef struct NormGraph {
    const Norm *norm;
    Fused *fused;
    Graph *graph;
    bool is_grouped; /* AXIS_CHANNEL counts within a group */
    Value group;     /* of the current channel */
} NormGraph;

/* Whether one graph over groups should beat three launches. */
bool prefers_whole_groups(const Norm *norm);
/* A work-group takes a whole group, and reduces its channels and pixels. */
NormGraph graph_over_groups(const Norm *norm);
/* A work-group takes a part of some channels' pixels, to sum them or only to stream them. */
NormGraph graph_over_parts(const Norm *norm, bool sums);
/* The tile suits rows of `usual_length`. */
NormGraph graph_over_records(const Norm *norm, int64_t rows, int64_t length, int64_t usual_length);

/* ---- Values ---- */

/* As f32. Where a tensor of channels is absent, every channel has `otherwise`. */
Expr load_pixels(const NormGraph *g, int slot);
Expr load_channels(const NormGraph *g, const Memory *memory, float otherwise);
Expr load_groups(const NormGraph *g, const Memory *memory);
/* Applies the post-ops. */
void store_output(const NormGraph *g, Expr value);
/* To a dense tensor that has an element for each group or row. It may be absent. */
void store_result(const NormGraph *g, const Memory *memory, Expr value);
/* Scratch with the shape of the statistics. */
Memory new_group_scratch(const Norm *norm);

/* Each leaves a value for every image, channel and part in new scratch, which it returns as a matrix. That
 * has a row for each group of the batch, or for each channel. */
Memory leave_by_group(const NormGraph *g, Expr value);
Memory leave_by_channel(const NormGraph *g, Expr value);
/* 0 outside the matrix. */
Expr load_records(const NormGraph *g, const Memory *matrix);

/* x is normalised to (x - mean) * reciprocal - excess. */
typedef struct Statistics {
    Expr mean, reciprocal;
    Expr excess; /* from the digits of the mean that an f32 drops */
} Statistics;

/* (x - mean) * reciprocal is centred(x) * slope. The factor is a power of two near the reciprocal, so that a
 * centred value has lost no digit, and is in range even where x - mean is not. */
typedef struct Normaliser {
    Expr factor, offset, slope;
} Normaliser;

/* 1 / sqrt(variance + epsilon), where the variance is a * b. It is NaN where that is out of range. */
Expr reciprocal_deviation(const NormGraph *g, Expr a, Expr b);
/* From the user's mean and variance. */
Statistics load_statistics(const NormGraph *g);
Normaliser new_normaliser(Statistics statistics);

static inline Expr centred(Expr x, const Normaliser *normaliser)
{
    return mad(x, normaliser->factor, normaliser->offset);
}

#endif
