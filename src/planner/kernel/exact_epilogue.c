/* Integers here may outgrow 32 bits, and XeHPG has no wider ones. So each is held twice: its low 32 bits,
 * which wrap, and an f32 estimate, which rounds. While the estimate is off by less than 2^31, it tells how
 * often the low bits have wrapped, and the two together are the integer. For example, 2^31 + 1 is the low
 * bits -2^31 + 1 and the estimate 2^31: they are about 2^32 apart, so the value is low + 2^32. */
#include "planner/kernel/exact_epilogue.h"

#include "emit/eltwise.h"
#include "planner/kernel/epilogue_operand.h"

enum { REGISTERS_IN_BATCH = 4 };

typedef struct Wide {
    Operand low, estimate;
} Wide;

/* An item's operand for one part of the outputs. */
typedef struct Loaded {
    int slot;
    Tile tile;
} Loaded;

/* One part of the outputs on its way through the items, and the batch of its rows that is being worked on. */
typedef struct Exact {
    Generator *gen;
    const OutputPart *part;
    Tile estimates;
    bool is_settled; /* each estimate is its integer, rounded */
    Loaded factors[MAX_FACTORS];
    int factor_count;
    int row, column, rows, lanes;
    int flag_turn;
} Exact;

/* ---- Arithmetic on one batch ---- */

static int lanes_of(const Exact *exact, Operand value)
{
    return value.stride ? exact->lanes : 1;
}

static Operand new_lanes(const Exact *exact, Type type, int count)
{
    Program *program = exact->gen->program;
    return count == 1 ? new_scalar(program, type) : new_vector(program, type, count);
}

static Wide new_wide(const Exact *exact, int count)
{
    return (Wide){new_lanes(exact, TYPE_D, count), new_lanes(exact, TYPE_F, count)};
}

static Wide widen(const Exact *exact, Operand dwords)
{
    Operand estimate = new_lanes(exact, TYPE_F, lanes_of(exact, dwords));
    emit_mov(exact->gen->program, lanes_of(exact, dwords), estimate, dwords);
    return (Wide){dwords, estimate};
}

/* Rounds the estimate anew from the integer, so that errors do not grow. Returns the number of wraps. */
static Operand settle(const Exact *exact, Wide x)
{
    Program *program = exact->gen->program;
    int count = exact->lanes;
    Operand wraps = new_vector(program, TYPE_F, count), low = widen(exact, x.low).estimate;
    emit2(program, OP_ADD, count, wraps, x.estimate, negated(low));
    emit2(program, OP_MUL, count, wraps, wraps, float_immediate(0x1p-32F));
    emit1(program, OP_RNDE, count, wraps, wraps);
    emit2(program, OP_MUL, count, x.estimate, wraps, float_immediate(0x1p32F));
    emit2(program, OP_ADD, count, x.estimate, x.estimate, low);
    return wraps;
}

static void add(const Exact *exact, Wide sum, Wide x, Wide y)
{
    emit2(exact->gen->program, OP_ADD, exact->lanes, sum.low, x.low, y.low);
    emit2(exact->gen->program, OP_ADD, exact->lanes, sum.estimate, x.estimate, y.estimate);
}

static Wide negative(Wide x)
{
    return (Wide){negated(x.low), negated(x.estimate)};
}

static void multiply(const Exact *exact, Wide product, Wide x, Wide y)
{
    int count = lanes_of(exact, product.low);
    emit2(exact->gen->program, OP_MUL, count, product.low, x.low, y.low);
    emit2(exact->gen->program, OP_MUL, count, product.estimate, x.estimate, y.estimate);
}

static Wide product_of(const Exact *exact, Wide x, Wide y)
{
    Wide product = new_wide(exact, max_int(lanes_of(exact, x.low), lanes_of(exact, y.low)));
    multiply(exact, product, x, y);
    return product;
}

/* A chain of products would reach infinity, and then NaN beside a zero. No later sum brings 2^62 back. */
static void multiply_by(const Exact *exact, Wide x, Wide factor)
{
    Program *program = exact->gen->program;
    multiply(exact, x, x, factor);
    emit_min(program, exact->lanes, x.estimate, x.estimate, float_immediate(LARGEST_WHOLE));
    emit_max(program, exact->lanes, x.estimate, x.estimate, float_immediate(-LARGEST_WHOLE));
}

static void copy(const Exact *exact, Wide to, Wide from)
{
    emit_mov(exact->gen->program, exact->lanes, to.low, from.low);
    emit_mov(exact->gen->program, exact->lanes, to.estimate, from.estimate);
}

static Wide copy_of(const Exact *exact, Wide x)
{
    Wide result = new_wide(exact, exact->lanes);
    copy(exact, result, x);
    return result;
}

/* Moves each source to its target where `test` compares so with zero. `test` may be the last target. Sources
 * are plain, since Intel's compiler negates and converts in moves that have no predicate. */
static void move_where(Exact *exact, Operand test, Condition condition, const Operand *targets,
                       const Operand *sources, int count)
{
    Program *program = exact->gen->program;
    for (int first = 0; first < exact->lanes; first += MAX_FLAGGED_LANES) {
        int width = min_int(exact->lanes - first, MAX_FLAGGED_LANES),
            flag = mask_flag(exact->gen, exact->flag_turn++);
        emit_compare(program, width, flag, at_lane(test, first), condition, float_immediate(0));
        for (int i = 0; i < count; i++)
            emit(program, OP_MOV, lanes_where(width, flag), at_lane(targets[i], first),
                 at_lane(sources[i], first), no_operand, no_operand);
    }
}

static void replace_where(Exact *exact, Operand test, Condition condition, Wide x, Wide y)
{
    move_where(exact, test, condition, (Operand[]){x.low, x.estimate}, (Operand[]){y.low, y.estimate}, 2);
}

/* An f32 that has the sign of x - y, and is zero only where they are equal. */
static Operand difference(const Exact *exact, Wide x, Wide y)
{
    Wide gap = new_wide(exact, exact->lanes);
    add(exact, gap, x, negative(y));
    settle(exact, gap);
    return gap.estimate;
}

static void compare(const Exact *exact, xejit_binary function, Wide x, Wide y)
{
    Program *program = exact->gen->program;
    Operand holds = difference(exact, x, y), zero = new_scalar(program, TYPE_F);
    emit_mov(program, 1, zero, float_immediate(0));
    emit_binary(program, function, exact->lanes, holds, zero, 0);
    emit_mov(program, exact->lanes, x.estimate, holds);
    emit_mov(program, exact->lanes, x.low, holds);
}

static void combine(Exact *exact, xejit_binary function, Wide x, Wide y)
{
    switch (function) {
    case XEJIT_ADD: add(exact, x, x, y); break;
    case XEJIT_SUB: add(exact, x, x, negative(y)); break;
    case XEJIT_MUL: multiply_by(exact, x, y); break;
    case XEJIT_MIN: replace_where(exact, difference(exact, x, y), CONDITION_GT, x, y); break;
    case XEJIT_MAX: replace_where(exact, difference(exact, x, y), CONDITION_LT, x, y); break;
    case XEJIT_PRELU: {
        Wide scaled = copy_of(exact, y);
        multiply_by(exact, scaled, x);
        replace_where(exact, x.estimate, CONDITION_LT, x, scaled);
        break;
    }
    default: compare(exact, function, x, y);
    }
}

/* x = factor * x^exponent, by repeated squaring. */
static void raise_to(const Exact *exact, Wide x, int exponent, Wide factor)
{
    Wide power = copy_of(exact, x);
    copy(exact, x, factor);
    for (; exponent; exponent /= 2) {
        if (exponent % 2)
            multiply_by(exact, x, power);
        if (exponent > 1)
            multiply_by(exact, power, power);
    }
}

/* ---- Items ---- */

static Wide whole_parameter(const Exact *exact, const int64_t *whole, const int64_t *bits)
{
    Generator *gen = exact->gen;
    return (Wide){value_of(gen, parameter(gen, whole)), float_parameter(gen, bits)};
}

static void apply_function(Exact *exact, const EpilogueItem *item, const Slot *slot, Wide x)
{
    Wide alpha = whole_parameter(exact, &slot->whole_alpha, &slot->alpha);
    Wide beta = whole_parameter(exact, &slot->whole_beta, &slot->beta);
    switch (item->function) {
    case XEJIT_RELU:
        if (item->variant != ELTWISE_PLAIN_RELU)
            combine(exact, XEJIT_PRELU, x, alpha);
        else
            replace_where(exact, x.estimate, CONDITION_LT, x, (Wide){int_immediate(0), float_immediate(0)});
        break;
    case XEJIT_LINEAR:
        multiply_by(exact, x, alpha);
        add(exact, x, x, beta);
        break;
    case XEJIT_CLIP:
        combine(exact, XEJIT_MAX, x, alpha);
        combine(exact, XEJIT_MIN, x, beta);
        break;
    case XEJIT_ABS: replace_where(exact, x.estimate, CONDITION_LT, x, copy_of(exact, negative(x))); break;
    case XEJIT_SQUARE: multiply_by(exact, x, x); break;
    case XEJIT_POW: raise_to(exact, x, item->variant, alpha); break;
    default: break; /* rounding changes no integer */
    }
    if (!item->is_scaled)
        return;
    settle(exact, x);
    multiply_by(exact, x, whole_parameter(exact, &slot->whole_scale, &slot->scale));
}

static Loaded load_operand(const Exact *exact, int slot, Type type)
{
    Generator *gen = exact->gen;
    const Site *output = &exact->part->site;
    if (!operand_is_matrix(gen, slot, output))
        return (Loaded){slot, load_vector_operand(gen, slot, output, type)};
    Site site = operand_site(gen, slot, output);
    Layout layout = exact->part->values.layout;
    layout.type = type;
    return (Loaded){slot, load_tile(gen, slot, &site, layout)};
}

/* The operand's values for this batch: as many as it has lanes, or one to broadcast. */
static Operand in_batch(const Exact *exact, const Loaded *operand)
{
    Generator *gen = exact->gen;
    const Site *output = &exact->part->site;
    const Tile *tile = &operand->tile;
    if (operand_is_matrix(gen, operand->slot, output))
        return tile_at(tile, exact->row, exact->column);
    if (exact->rows == 1 || tile->layout.columns == 1)
        return vector_operand_at(gen, operand->slot, output, tile, exact->row, exact->column);
    int panel = exact->lanes / exact->rows;
    Operand spread = new_vector(gen->program, tile->layout.type, exact->lanes);
    for (int row = 0; row < exact->rows; row++)
        emit_mov(gen->program, panel, at_lane(spread, row * panel),
                 vector_operand_at(gen, operand->slot, output, tile, exact->row + row, exact->column));
    return spread;
}

/* The operand less a sum's zero point, times its scale and the factors that came before it. */
static Wide second_value(const Exact *exact, const EpilogueItem *item, const Slot *slot,
                         const Loaded *operand)
{
    Wide value = widen(exact, in_batch(exact, operand));
    if (item->kind == ITEM_SUM && item->is_scaled) {
        Wide centred = new_wide(exact, exact->lanes);
        add(exact, centred, value, negative(whole_parameter(exact, &slot->whole_beta, &slot->beta)));
        settle(exact, centred);
        value = centred;
    }
    if (item->is_scaled)
        value = product_of(exact, value, whole_parameter(exact, &slot->whole_scale, &slot->scale));
    for (int i = 0; i < exact->factor_count; i++)
        value = product_of(exact, value, widen(exact, in_batch(exact, &exact->factors[i])));
    return value;
}

static bool differs_by_row(const Exact *exact, const Loaded *operand)
{
    bool differs = operand_varies(exact->gen, operand->slot, &exact->part->site, ROWS);
    for (int i = 0; i < exact->factor_count; i++)
        differs |= operand_varies(exact->gen, exact->factors[i].slot, &exact->part->site, ROWS);
    return differs;
}

/* Moves on to the part's next rows, or to its first. Returns false after the last. */
static bool next_batch(Exact *exact)
{
    const Layout *layout = &exact->part->values.layout;
    exact->row += exact->rows;
    if (exact->row == layout->rows) {
        exact->row = 0;
        exact->column += layout->panel;
    }
    if (exact->column >= layout->columns) {
        exact->column = exact->rows = 0;
        return false;
    }
    int room = max_int(REGISTERS_IN_BATCH * exact->gen->target->grf_bytes / 4 / layout->panel, 1);
    exact->rows = floor_power_of_two(min_int(room, layout->rows - exact->row));
    exact->lanes = exact->rows * layout->panel;
    return true;
}

static Wide batch_values(const Exact *exact)
{
    return (Wide){tile_at(&exact->part->values, exact->row, exact->column),
                  tile_at(&exact->estimates, exact->row, exact->column)};
}

static void apply_item(Exact *exact, int position)
{
    const EpilogueItem *item = &exact->gen->key->items[position];
    const Slot *slot = &exact->gen->problem->slots[SLOT_EPILOGUE + position];
    Loaded operand = {0};
    if (item->kind != ITEM_ELTWISE)
        operand =
            load_operand(exact, SLOT_EPILOGUE + position, item->kind == ITEM_ESTIMATE ? TYPE_F : TYPE_D);
    if (item->kind == ITEM_FACTOR) {
        exact->factors[exact->factor_count++] = operand;
        return;
    }
    bool is_sum = item->kind == ITEM_SUM ||
                  (item->kind == ITEM_BINARY && (item->function == XEJIT_ADD || item->function == XEJIT_SUB));
    Wide second = {0};
    while (next_batch(exact)) {
        Wide x = batch_values(exact);
        if (item->kind == ITEM_ESTIMATE) {
            emit_mov(exact->gen->program, exact->lanes, x.estimate, in_batch(exact, &operand));
            continue;
        }
        if (!is_sum && !exact->is_settled)
            settle(exact, x);
        if (item->kind == ITEM_ELTWISE) {
            apply_function(exact, item, slot, x);
            continue;
        }
        if (exact->row == 0 || differs_by_row(exact, &operand))
            second = second_value(exact, item, slot, &operand);
        combine(exact, item->kind == ITEM_SUM ? XEJIT_ADD : item->function, x, second);
    }
    exact->factor_count = 0;
    exact->is_settled = false;
}

int exact_item_count(const KernelKey *key)
{
    int count = 0;
    while (count < key->item_count && key->items[count].is_exact)
        count++;
    return count;
}

static void apply_to_part(Generator *gen, const OutputPart *part, bool gives_integers)
{
    Layout floats = part->values.layout;
    floats.type = TYPE_F;
    Exact exact = {
        .gen = gen, .part = part, .estimates = new_tile(gen, floats, BANK_ANY), .is_settled = true};
    copy_tile(gen, &exact.estimates, &part->values);
    for (int position = 0; position < exact_item_count(gen->key); position++)
        apply_item(&exact, position);
    while (next_batch(&exact)) {
        Wide x = batch_values(&exact);
        Operand wraps = settle(&exact, x);
        if (!gives_integers) {
            emit_mov(gen->program, exact.lanes, with_type(x.low, TYPE_F), x.estimate);
            continue;
        }
        /* Converting an estimate that is out of range saturates it. */
        Operand saturated = new_vector(gen->program, TYPE_D, exact.lanes);
        emit_mov(gen->program, exact.lanes, saturated, x.estimate);
        move_where(&exact, wraps, CONDITION_NE, &x.low, &saturated, 1);
    }
}

Tile apply_exact_items(Generator *gen, const Site *output, const Tile *sums)
{
    bool gives_integers =
        exact_item_count(gen->key) == gen->key->item_count && !type_is_float(type_of(gen, SLOT_C));
    /* A part's estimates and its operand each take an eighth of the registers. */
    int count, elements = gen->desc->regs / 8 * gen->target->grf_bytes / 4;
    const OutputPart *parts = cut_outputs(gen, output, sums, elements, &count);
    for (int i = 0; i < count; i++)
        apply_to_part(gen, &parts[i], gives_integers);
    Tile results = *sums;
    results.layout.type = gives_integers ? TYPE_D : TYPE_F;
    results.data.type = (uint8_t)results.layout.type;
    return results;
}
