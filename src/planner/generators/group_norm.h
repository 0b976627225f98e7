/* GroupNorm's kernels. One sums each channel of each image over DIM_SPLIT parts of its pixels, the next
 * merges those sums, and the last normalises; or one does all three, with a work-group for each whole group.
 * docs/group-norm.md has the formulas. */
#ifndef XEJIT_PLANNER_GENERATORS_GROUP_NORM_H
#define XEJIT_PLANNER_GENERATORS_GROUP_NORM_H

#include "planner/generators/generators.h"
#include "planner/generators/pairs.h"
#include "planner/kernel/access.h"

enum { STAGE_APPLY, STAGE_SUMS, STAGE_MERGE, STAGE_WHOLE, GROUP_NORM_STAGES };

/* A is src, B is diff_dst and C is the output. The rest are dense f32, and a kernel skips those that are
 * absent. */
enum {
    SLOT_MEAN = SLOT_EXTRA, /* image, group */
    SLOT_VARIANCE,
    SLOT_SCALE, /* channel; the merge writes these two's gradients */
    SLOT_SHIFT,
    SLOT_GROUP_PARTS,   /* image, channel, part: moments, or gradient sums times the scale */
    SLOT_CHANNEL_PARTS, /* channel, image, part: gradient sums */
    SLOT_GROUP_RESULTS  /* image, group: what the merge makes of SLOT_GROUP_PARTS for the last stage */
};

/* The floats in a record. A part's mean is its pivot plus its offset, which keeps more digits than one float.
 * It has a standard deviation, because its variance may overflow where the group's does not. */
enum { MOMENT_COUNT, MOMENT_PIVOT, MOMENT_OFFSET, MOMENT_DEVIATION, MOMENT_FIELDS };
/* A group's results forward, as in Statistics. */
enum { RESULT_MEAN, RESULT_REMAINDER, RESULT_RECIPROCAL, RESULT_FIELDS };
/* Backward: the sums, or a group's means, of dy and of dy times the normalised x. */
enum { GRADIENT_FIELDS = 2 };

/* As the bits of floats. Epsilon stays finite when it is divided by the square of the least unit. */
enum { CONSTANT_EPSILON = CONSTANT_SPLIT_STRIDE + 1, CONSTANT_RECIPROCAL_OF_GROUP_SIZE, CONSTANT_LEAST_UNIT };

/* The variants of the kernels that sum squares: which variances must keep their digits at the small end. */
enum {
    NORM_SAVED_VARIANCE,  /* all that f32 holds */
    NORM_HIDDEN_VARIANCE, /* it is not saved, so only those that epsilon does not hide */
    NORM_TINY_EPSILON     /* even those that are too small for f32 */
};

enum {
    NORM_THREADS = 8,       /* in a work-group */
    MOST_NORM_THREADS = 32, /* or so many, where it has a whole group */
    RUN = 32,               /* the neighbours in memory that one instruction works on */
    PLANAR_CHANNELS = 8,    /* in a tile whose runs are pixels */
    MERGED_RECORDS = 64     /* by a thread at a time */
};

static inline bool has_slot(const Generator *gen, int slot)
{
    return gen->key->slots[slot].type != XEJIT_TYPE_NONE;
}

static inline bool is_whole(const Generator *gen)
{
    return gen->desc->stage == STAGE_WHOLE;
}

static inline bool is_forward(const Generator *gen)
{
    return gen->desc->prop == XEJIT_FORWARD;
}

/* ---- Lanes that each have a record of their own ---- */

typedef struct Records {
    int slot, fields;
    Scalar first;  /* a record's number */
    Operand bytes; /* of each lane's record, from that one */
} Records;

/* Field after field, each of mode.lanes elements. Lanes that are switched off read zeros. */
Operand gather_records(Generator *gen, Mode mode, const Records *records);
void scatter_records(Generator *gen, Mode mode, const Records *records, Operand fields);
/* Adds up each `width` neighbours, and returns the count / width sums. */
Operand sum_neighbours(Generator *gen, Operand values, int count, int width);

/* Takes and gives a pair of floats. */
Operand divided_by_group_size(Generator *gen, Operand sums);
/* Stores scalars as the fields of one record. It skips a slot that is absent. */
void store_record(Generator *gen, int slot, Scalar index, const Operand *fields, int count, Scalar is_meant);

/* ---- Merging moments, in two passes over a group's records ---- */

/* The first pass measures from any one of the group's elements, and has no unit. The second measures from
 * near the mean, in units of a power of two near the spread; `factor` is the unit's reciprocal. */
typedef struct Centre {
    Operand value, unit, factor;
} Centre;

typedef struct Statistics {
    Operand mean, remainder;      /* what rounding the mean to a float left over */
    Operand variance, reciprocal; /* 1 / sqrt(variance + epsilon) */
} Statistics;

/* Turns moments, with fields `pitch` lanes apart, into two vectors of mode.lanes `terms`. They sum the
 * elements' distances from the centre, and the sizes of those in the first pass or their squares in the
 * second. */
void moments_about(Generator *gen, Mode mode, Operand terms, Operand moments, int pitch,
                   const Centre *centre);
/* These take the means of the two terms over the group, after the first pass and after the second. */
Centre refine_centre(Generator *gen, const Centre *first, Operand means);
Statistics finish_statistics(Generator *gen, const Centre *centre, Operand means);
void save_statistics(Generator *gen, const Statistics *statistics, Scalar group, Scalar is_meant);

/* ---- A thread's pass over its tiles, which all have the same channels of one image ---- */

typedef struct Sweep {
    Generator *gen;
    bool is_planar;
    int channels, pixels, members;
    int lanes; /* of a vector with a value for each channel */
    Guards has_channels, has_pixels;
    Scalar image, channel, part, member;
    Scalar group, thread; /* where a work-group has a whole group, which then is an axis of its own */
    /* A fused pair jumps as these say. Tiles that a thread so gains lie past the tensor's end. */
    struct {
        Scalar part, member, thread;
    } leader;
    Scalar is_meant; /* 0 where the thread only follows its leader, and must store nothing */
    Scalar part_start, part_pixels;
    Scalar first_pixel, pixel, trips;
    Walk *walk;
    Site site;
    Access *loads[2], *prefetches[2];
    Operand lane_indices, remaining;
    Operand channel_steps; /* from `channel`, stopping at the last */
    Operand channel_bytes, group_bytes;
} Sweep;

/* Lays out the grid, and chooses the messages for A and B. */
Sweep plan_sweep(Generator *gen);
/* These two enclose all that a thread with channels does. */
void begin_channels(Sweep *sweep);
void end_channels(Sweep *sweep);
/* Sets up the loads of a pass. It waits for no memory, so it goes before work that does. */
void open_tiles(Sweep *sweep);
/* These two enclose the work on a tile. The first loads those of A and B that exist, in their own types. */
void begin_tiles(Sweep *sweep, Tile tiles[2]);
void end_tiles(Sweep *sweep);

/* A value for each of the sweep's channels. A scale or shift that is absent is `otherwise`. */
Operand channel_values(const Sweep *sweep, int slot, float otherwise);
Operand group_values(const Sweep *sweep, int slot, int fields);

/* For each channel, the normalised x is (x * factor + offset) * slope. The factor is a power of two, so the
 * first step rounds as x - mean would, and leaves values near 1 whatever the size of x. */
typedef struct Normaliser {
    Operand factor, offset, slope;
} Normaliser;

/* That first step, for one run of a tile. */
void centre_run(const Sweep *sweep, const Normaliser *normaliser, int run, Operand centred, Operand x);

static inline int run_count(const Sweep *sweep)
{
    return sweep->channels * sweep->pixels / RUN;
}

static inline Operand run_of(Operand values, int run)
{
    return at_lane(values, run * RUN);
}

/* What a run of a tile takes of a vector with a value for each channel, or for each pixel. */
static inline Operand by_channel(const Sweep *sweep, Operand values, int run)
{
    return sweep->is_planar ? lane_of(values, run % sweep->channels) : values;
}

static inline Operand by_pixel(const Sweep *sweep, Operand values, int run)
{
    return sweep->is_planar ? run_of(values, run / sweep->channels) : lane_of(values, run);
}

/* So many runs take each step together, which hides its latency. */
enum { RUNS_AT_ONCE = 4 };
/* That many, from `run` on, as floats that may be overwritten. */
Operand float_runs(Generator *gen, const Tile *tile, int run);

/* A value for each channel. Those that a kernel has no use for are null. */
typedef struct NormInputs {
    Operand scale, shift, gradient_means;
    Operand mean, remainder, variance, reciprocal; /* as in Statistics */
    Normaliser normaliser;
} NormInputs;

/* Leaves out what a whole group's work-group finds for itself. */
NormInputs load_norm_inputs(const Sweep *sweep);
/* Fills in the reciprocal and the normaliser. It overwrites the variance. */
void derive_normaliser(const Sweep *sweep, NormInputs *inputs);

/* These sweep the tensors, and return a record for each channel, with fields sweep->lanes apart. What follows
 * runs in a team's first member alone, until end_guarded(is_first). The second also writes
 * SLOT_CHANNEL_PARTS. */
Operand begin_moments(Sweep *sweep, Guards *is_first);
Operand begin_gradient_sums(Sweep *sweep, NormInputs *inputs, Guards *is_first);
/* Sets flag 0 in the lanes whose channels exist. */
Mode existing_channels(const Sweep *sweep);
/* Where a whole group starts in A, or else its image, in elements. */
Scalar first_element(const Sweep *sweep);
/* Sweeps the tensors after open_tiles, and stores the output. It overwrites the inputs. */
void apply_norm(Sweep *sweep, const NormInputs *inputs);

void generate_norm_whole(Generator *gen);
void generate_norm_sums(Generator *gen);
void generate_norm_merge(Generator *gen);
void generate_norm_apply(Generator *gen);

#endif
