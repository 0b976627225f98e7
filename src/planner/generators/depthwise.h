/* What the depthwise kernels share. Groups lie along the lanes, and a thread holds a patch of pixels: a tile
 * for each row of it. In backward data the "input" is diff_dst, and in backward weights the "output" is. */
#ifndef XEJIT_PLANNER_GENERATORS_DEPTHWISE_H
#define XEJIT_PLANNER_GENERATORS_DEPTHWISE_H

#include "planner/generators/generators.h"
#include "planner/generators/nest.h"

enum { DEPTH, HEIGHT, WIDTH, SPATIAL_AXES };
enum { NO_OUTPUT = -1 };

/* A thread's pixels along one axis of one tensor. */
typedef struct Line {
    Scalar origin;
    Side side;
    bool is_windowed;
} Line;

/* One spatial axis. Where `spec` fixes its filter, stride and dilation it is unrolled: the thread holds every
 * tap, and each input serves all the taps that meet it. Along the width, `iter` may unroll a run of taps of
 * any filter instead. Otherwise the thread holds one tap at a time. */
typedef struct Window {
    bool is_unrolled, is_backward;
    bool starts_early;         /* the first outputs may lie before the tensor */
    int outputs, inputs, taps; /* that a thread holds */
    int stride, spacing, lead; /* unrolled: output i and tap t meet as output_at says */
    Dim dim;                   /* of the outputs */
    Scalar positions, phases;  /* the outputs to cover are their product */
    Scalar tap_trips;
    Line input, output; /* these three are set by place_window */
    Scalar tap;
} Window;

typedef struct Patch {
    Generator *gen;
    Window windows[SPATIAL_AXES];
    int groups, panel;
    Scalar group, image;
    Scalar input_channel, output_channel; /* within the group */
} Patch;

/* Fails with the reason where the descriptor is not one that the generators can build. */
Patch new_patch(Generator *gen);
/* For the outputs from `position` on in that phase, and that trip through the taps. */
void place_window(Patch *patch, int spatial, Scalar position, Scalar phase, Scalar trip);
/* Which of a thread's inputs an output and a tap multiply. Not for backward data. */
int input_at(const Window *window, int output, int tap);
/* Which of its outputs an input and a tap add to, or NO_OUTPUT. */
int output_at(const Window *window, int input, int tap);

/* Where one row of the patch lies. */
Site input_site(const Patch *patch, Scalar row);
Site output_site(const Patch *patch, Scalar row);
Site weights_site(const Patch *patch, Scalar row);
/* Stands for each of `count` rows, so that the messages chosen for it serve them all. */
Scalar any_row(Generator *gen, int count);
void choose_operand_access(Generator *gen, int slot, const Site *site);

/* The rows of one operand, which are loaded some way ahead of their use. */
typedef struct RowStream {
    const Patch *patch;
    Site (*locate)(const Patch *patch, Scalar row);
    int slot, count, width;
    Type type; /* that they are multiplied in */
    Access **loads;
    Tile *tiles;
    int started, ahead;
} RowStream;

RowStream new_row_stream(const Patch *patch, int slot, Site (*locate)(const Patch *, Scalar), int count,
                         int width, Type type);
/* Before a loop. The guards that all the rows share move to `shared`, for the caller to test. */
void open_row_stream(RowStream *stream, Walk *walk, Guards *shared);
/* Lets as many rows be in flight as fit beside the `busy` registers. */
void limit_row_stream(RowStream *stream, int busy);
/* Sends the loads that may be in flight while `row` is next. */
void start_rows(RowStream *stream, int row);
/* Rows are taken in order. */
Tile take_row(RowStream *stream, int row, Bank bank);

/* Of a tile with a column for each group. */
int registers_for(const Patch *patch, int rows, Type type);
Tile new_patch_tile(const Patch *patch, int rows, Type type, Bank bank);

/* One multiply: a row of `sums` gains a row of `inputs` times one of `factors`. */
typedef struct Term {
    const Tile *sums, *inputs, *factors;
    int sum, input, factor;
    int mask;         /* which of the list's masks switches it off */
    Operand row_mask; /* one more that does, or null */
} Term;

/* Neighbours in the list that have the same masks share a flag. */
typedef struct Terms {
    const Patch *patch;
    Operand masks; /* null where every term is to be added */
    Term *items;
    int count, capacity;
} Terms;

void add_term(Terms *terms, const Term *term);
/* Empties the list. It overwrites every flag. */
void emit_terms(Terms *terms);

Scalar first_pixel(const Line *line);
/* A mask is all ones for a pixel outside its tensor, and zeros for one inside. These lie along the width. */
Operand pixel_masks(const Patch *patch, int slot, const Line *line);
/* For each output and, within that, each tap: set where it or the input that they meet is outside. */
Operand pair_masks(const Patch *patch, Operand inputs, Operand outputs);
/* Along the height. Null for a lone row, which the caller skips where it is outside. */
Operand row_masks(const Patch *patch, int slot, const Line *line);

void generate_depthwise_data(Generator *gen);
void generate_depthwise_weights(Generator *gen);

#endif
