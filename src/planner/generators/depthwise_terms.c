/* The multiplies of a depthwise patch. A zero in place of a missing pixel would turn an infinite factor into
 * NaN, so a flag switches off each multiply that lacks one. */
#include "planner/generators/depthwise.h"

enum { FLAG_PAIR_LANES = 32 };

/* A mask has a bit for each lane, so that one move sets a pair of 16-lane flags. */
static int masks_in_pair(const Patch *patch)
{
    return FLAG_PAIR_LANES / patch->panel;
}

/* One instruction takes only a power of two. */
static int padded_count(int count)
{
    return count > 16 ? (int)round_up(count, 16) : 2 * floor_power_of_two(max_int(count - 1, 1));
}

static Operand new_masks(const Patch *patch, int count)
{
    return new_vector(patch->gen->program, masks_in_pair(patch) > 1 ? TYPE_W : TYPE_D, count);
}

Scalar first_pixel(const Line *line)
{
    return plus(line->origin, times(line->side.index, line->side.step));
}

static void mark_outside(Generator *gen, Operand masks, int slot, const Line *line)
{
    Program *program = gen->program;
    int count = padded_count(line->side.size);
    Operand at = new_vector(program, TYPE_D, count), room = new_vector(program, TYPE_D, count);
    emit_mad(program, count, at, value_of(gen, first_pixel(line)), value_of(gen, line->side.step),
             with_type(emit_lane_indices(program, count), TYPE_W));
    emit2(program, OP_ADD, count, room, negated(at),
          value_of(gen, offset_by(extent_of(gen, slot, line->side.axis), -1)));
    emit2(program, OP_OR, count, at, at, room);
    emit2(program, OP_ASR, count, masks, at, int_immediate(31));
}

Operand pixel_masks(const Patch *patch, int slot, const Line *line)
{
    Operand masks = new_masks(patch, padded_count(line->side.size));
    mark_outside(patch->gen, masks, slot, line);
    return masks;
}

Operand row_masks(const Patch *patch, int slot, const Line *line)
{
    if (line->side.size == 1)
        return no_operand;
    Operand masks = new_vector(patch->gen->program, TYPE_D, padded_count(line->side.size));
    mark_outside(patch->gen, masks, slot, line);
    return masks;
}

Operand pair_masks(const Patch *patch, Operand inputs, Operand outputs)
{
    const Window *width = &patch->windows[WIDTH];
    Program *program = patch->gen->program;
    int count = width->outputs * width->taps;
    Operand masks = new_masks(patch, padded_count(count));
    if (!width->is_unrolled) {
        emit2(program, OP_OR, padded_count(count), masks, inputs, outputs);
        return masks;
    }
    if (count % masks_in_pair(patch))
        emit_mov(program, 1, at_lane(masks, count), int_immediate(0));
    int run = width->spacing == 1 ? width->taps : 1;
    for (int output = 0; output < width->outputs; output++)
        for (int tap = 0; tap < width->taps; tap += run)
            emit2(program, OP_OR, run, at_lane(masks, output * width->taps + tap),
                  at_lane(inputs, input_at(width, output, tap)), lane_of(outputs, output));
    return masks;
}

void add_term(Terms *terms, const Term *term)
{
    if (terms->count == terms->capacity)
        terms->items = job_grow(terms->patch->gen->job, terms->items, sizeof(Term), &terms->capacity);
    terms->items[terms->count++] = *term;
}

static void multiply(Program *program, Mode mode, const Term *term)
{
    for (int column = 0; column < term->sums->layout.columns; column += mode.lanes) {
        Operand total = tile_at(term->sums, term->sum, column);
        emit(program, OP_MAD, mode, total, total, tile_at(term->inputs, term->input, column),
             tile_at(term->factors, term->factor, column));
    }
}

/* The terms from `first` on that one pair of flags serves end here. */
static int end_of_turn(const Terms *terms, int first)
{
    const Term *leader = &terms->items[first];
    int share = masks_in_pair(terms->patch), end = first + 1;
    while (end < terms->count && terms->items[end].mask / share == leader->mask / share &&
           memcmp(&terms->items[end].row_mask, &leader->row_mask, sizeof(Operand)) == 0)
        end++;
    return end;
}

static void set_flags(const Terms *terms, const Term *term, int flag)
{
    Program *program = terms->patch->gen->program;
    Operand masks = lane_of(with_type(terms->masks, TYPE_UD), term->mask / masks_in_pair(terms->patch));
    if (term->row_mask.file == FILE_NULL)
        emit_mov(program, 1, flag_operand(flag, TYPE_UD), masks);
    else
        emit2(program, OP_OR, 1, flag_operand(flag, TYPE_UD), masks, with_type(term->row_mask, TYPE_UD));
}

/* A flag takes long to arrive, so all of them are in use, each set as early as it is free. */
void emit_terms(Terms *terms)
{
    const Patch *patch = terms->patch;
    Program *program = patch->gen->program;
    int flags = patch->gen->target->flags;
    bool is_masked = terms->masks.file != FILE_NULL;
    for (int done = 0, turn = 0, flagged = 0, set = 0; done < terms->count; turn += 2) {
        for (; is_masked && flagged < terms->count && set < turn + flags; set += 2) {
            set_flags(terms, &terms->items[flagged], set % flags);
            flagged = end_of_turn(terms, flagged);
        }
        for (int end = end_of_turn(terms, done); done < end; done++) {
            const Term *term = &terms->items[done];
            int flag = turn % flags + term->mask % masks_in_pair(patch);
            multiply(program, is_masked ? lanes_unless(patch->panel, flag) : lanes(patch->panel), term);
        }
    }
    terms->count = 0;
}
