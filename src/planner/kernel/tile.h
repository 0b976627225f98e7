/* Matrices in registers. */
#ifndef XEJIT_PLANNER_KERNEL_TILE_H
#define XEJIT_PLANNER_KERNEL_TILE_H

#include "planner/kernel/generator.h"

/* Panels of `panel` columns lie one after another, each row by row and from the start of a register.
 * `pack` rows are interleaved element by element: that is VNNI. */
typedef struct Layout {
    Type type;
    int rows, columns, panel, pack;
} Layout;

typedef struct Tile {
    Layout layout;
    Operand data;
    int panel_bytes;
} Tile;

static inline Layout plain_layout(Type type, int rows, int columns, int panel)
{
    return (Layout){type, rows, columns, min_int(panel, columns), 1};
}

static inline bool same_layout(Layout a, Layout b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

Tile new_tile(Generator *gen, Layout layout, Bank bank);
int tile_bytes(const Tile *tile);

/* The elements from (row, column) to the end of that row in its panel. */
static inline Operand tile_at(const Tile *tile, int row, int column)
{
    const Layout *layout = &tile->layout;
    int in_panel =
        (row / layout->pack * layout->panel + column % layout->panel) * layout->pack + row % layout->pack;
    int bytes = column / layout->panel * tile->panel_bytes + in_panel * type_bytes(layout->type);
    return with_stride(at_byte(tile->data, bytes), layout->pack);
}

/* The same registers. It starts at the edge of a panel, and of a pack. */
Tile part_of_tile(const Tile *tile, int row, int column, int rows, int columns);
/* Floats become integers by rounding to nearest even, and integers saturate. */
void convert_elements(Program *program, int count, Operand to, Operand from);
/* Packs and converts. */
void copy_tile(Generator *gen, const Tile *to, const Tile *from);
/* `tile` itself where it has that layout already. */
Tile in_layout(Generator *gen, const Tile *tile, Layout layout);
/* For one panel of power-of-two sides. It overwrites `tile`. */
Tile transposed_tile(Generator *gen, const Tile *tile);

/* In place, each 8 x 16 dwords of a VNNI tile become 16 x 8: its columns become the rows that dpas takes as
 * A. */
void turn_vnni_blocks(Generator *gen, const Tile *tile);

#endif
