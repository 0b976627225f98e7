#include "planner/generators/group_sum.h"

#include "planner/kernel/slm.h"

enum { MAX_VECTOR_BYTES_IN_FLIGHT = 2048 };

int finishing_members(const Team *team, int rows)
{
    int members = team->members;
    while (rows % members)
        members--;
    return members;
}

void publish_to_team(Generator *gen, const Team *team, const Tile *partial)
{
    int bytes = tile_bytes(partial);
    gen->program->interface.slm_bytes = bytes * team->teams * team->members;
    Scalar start = scaled(plus(scaled(team->team, team->members), team->member), bytes);
    move_slm_bytes(gen->program, MESSAGE_STORE, value_of(gen, start), 0, partial->data, bytes);
    emit_barrier(gen->program);
}

Tile sum_of_team(Generator *gen, const Team *team, const Tile *partial)
{
    Layout layout = partial->layout;
    layout.rows /= finishing_members(team, layout.rows);
    int bytes = tile_bytes(partial), slice_bytes = layout.rows * layout.panel * type_bytes(layout.type);
    Scalar start = plus(scaled(team->team, team->members * bytes), scaled(team->member, slice_bytes));

    /* The slices of the finishing members together are as large as one tile, so that many are in flight. */
    int batch = partial->layout.rows / layout.rows;
    if (partial->layout.rows == 1)
        batch = max_int(MAX_VECTOR_BYTES_IN_FLIGHT / bytes, 1);
    Tile *slices = JOB_NEW(gen->job, Tile, team->members);
    for (int first = 0; first < team->members; first += batch) {
        int end = min_int(first + batch, team->members);
        for (int member = first; member < end; member++) {
            slices[member] = new_tile(gen, layout, BANK_ANY);
            for (int panel = 0; panel < layout.columns / layout.panel; panel++)
                move_slm_bytes(gen->program, MESSAGE_LOAD, value_of(gen, start),
                               member * bytes + panel * partial->panel_bytes,
                               tile_at(&slices[member], 0, panel * layout.panel), slice_bytes);
        }
        for (int member = max_int(first, 1); member < end; member++)
            emit2(gen->program, OP_ADD, layout.rows * layout.columns, slices[0].data, slices[0].data,
                  slices[member].data);
    }
    return slices[0];
}
