/* The builder's loads, stores and synchronisation. */
#include "builder/state.h"
#include "planner/kernel/tile.h"

enum { HEADER_DWORDS = 8 };

static Message message_in(xejit_builder *builder, xejit_space space, MessageKind kind)
{
    static const CachePolicy policies[] = {CACHE_BOTH, CACHE_L3_ONLY, CACHE_DEFAULT};
    DEMAND(builder, (unsigned)space <= XEJIT_SLM,
           "there is no space %d: expected XEJIT_GLOBAL, XEJIT_GLOBAL_L3_ONLY or XEJIT_SLM", (int)space);
    return (Message){.kind = (uint8_t)kind,
                     .space = space == XEJIT_SLM ? SPACE_SLM : SPACE_GLOBAL,
                     .cache = (uint8_t)policies[space]};
}

BuilderValue offset_address(xejit_builder *builder, BuilderValue address, BuilderValue offset, int count)
{
    BuilderValue sum = new_value(builder, ADDRESS, count);
    emit2(builder->program, OP_ADD, count, sum.operand, address.operand, offset.operand);
    return sum;
}

typedef struct Transfer {
    Message message;
    Mode mode;
    Operand address;
    int stride; /* of the elements in its payload */
} Transfer;

static Transfer plan_transfer(xejit_builder *builder, xejit_space space, MessageKind kind,
                              xejit_value address, Type type, int count, xejit_value mask)
{
    BuilderValue at = find_value(builder, address, "the address");
    int bytes = type_bytes(type);
    Transfer transfer = {message_in(builder, space, kind), lanes(at.count), .stride = 1};
    DEMAND(builder, at.type == (space == XEJIT_SLM ? XEJIT_S32 : ADDRESS),
           "the address is %s: global memory takes a pointer plus an offset, and SLM an s32 offset",
           describe(builder, at));
    DEMAND(builder, space != XEJIT_SLM || builder->shape.slm_bytes,
           "the kernel has no SLM: set slm_bytes in its shape");
    if (at.count == count) {
        DEMAND(builder, is_power_of_two(count) && count <= 32,
               "%d addresses: expected a power of two up to 32", count);
        transfer.message.element_bytes = (uint8_t)bytes;
        transfer.message.vector = 1;
        transfer.stride = max_int(4 / bytes, 1);
    } else {
        DEMAND(builder, at.count == 1,
               "%d elements at %d addresses: expected one address, or one for each element", count, at.count);
        DEMAND(builder, is_power_of_two(count) && count <= 256 / bytes && count * bytes >= 4,
               "%d elements at one address: expected a power of two, up to %d, that fills at least 4 bytes",
               count, 256 / bytes);
        transfer.message.shape = SHAPE_BLOCK;
        transfer.message.element_bytes = 4;
        transfer.message.vector = (uint8_t)(count * bytes / 4);
    }
    transfer.address = in_registers(builder, at, builder->program->target->grf_bytes);
    if (mask.id) {
        BuilderValue kept = find_value(builder, mask, "the mask");
        DEMAND(builder, kept.type == XEJIT_S32 && (kept.count == 1 || kept.count == at.count),
               "the mask is %s: expected s32, with one element or one for each address",
               describe(builder, kept));
        emit_compare(builder->program, at.count, FLAG_MASK, kept.operand, CONDITION_NE, int_immediate(0));
        transfer.mode = lanes_where(at.count, FLAG_MASK);
    }
    return transfer;
}

/* A NULL `fill` means zeros. */
static xejit_value load_elements(xejit_builder *builder, xejit_space space, xejit_value address,
                                 xejit_type type, int count, xejit_value mask, const BuilderValue *fill)
{
    Program *program = builder->program;
    Type element = checked_type(builder, type);
    Transfer load = plan_transfer(builder, space, MESSAGE_LOAD, address, element, count, mask);
    Operand payload = new_vector(program, element, count * load.stride);
    if (mask.id && (!fill || load.stride > 1))
        emit_zero(program, payload, (int)program->vregs[payload.vreg].bytes);
    if (mask.id && fill)
        convert_elements(program, count, with_stride(payload, load.stride), fill->operand);
    emit_message(program, load.mode, load.message, load.address, payload);
    if (load.stride == 1)
        return add_value(builder, value_in(payload, type, count));
    Operand packed = new_vector(program, element, count);
    convert_elements(program, count, packed, with_stride(payload, load.stride));
    return add_value(builder, value_in(packed, type, count));
}

xejit_value xejit_build_load(xejit_builder *builder, xejit_space space, xejit_value address, xejit_type type,
                             int count, xejit_value mask)
{
    BUILDING(builder, no_value);
    return load_elements(builder, space, address, type, count, mask, NULL);
}

xejit_value xejit_build_load_or(xejit_builder *builder, xejit_space space, xejit_value address, int count,
                                xejit_value mask, xejit_value fill)
{
    BUILDING(builder, no_value);
    BuilderValue other = find_value(builder, fill, "the fill");
    DEMAND(builder, other.type != ADDRESS && (other.count == 1 || other.count == count),
           "the fill is %s: expected a single number, or %d", describe(builder, other), count);
    return load_elements(builder, space, address, other.type, count, mask, &other);
}

void xejit_build_store(xejit_builder *builder, xejit_space space, xejit_value address, xejit_value value,
                       xejit_value mask)
{
    BUILDING(builder, );
    Program *program = builder->program;
    BuilderValue data = find_value(builder, value, "the value");
    DEMAND(builder, data.type != ADDRESS, "an address cannot be stored: store its offset");
    Transfer store =
        plan_transfer(builder, space, MESSAGE_STORE, address, data.operand.type, data.count, mask);
    Operand payload = store.stride == 1 ? in_registers(builder, data, program->target->grf_bytes)
                                        : new_vector(program, data.operand.type, data.count * store.stride);
    if (store.stride > 1)
        convert_elements(program, data.count, with_stride(payload, store.stride), data.operand);
    emit_message(program, store.mode, store.message, store.address, payload);
}

/* The shapes that the OpenCL extension tabulates, which are the safest. */
static void check_block(xejit_builder *builder, const xejit_block_2d *block, int bytes, MessageKind kind)
{
    const Target *target = builder->program->target;
    DEMAND(builder, target->has_block_2d, "%s has no 2D messages: use xejit_build_load and xejit_build_store",
           target->name);
    DEMAND(builder, block->space != XEJIT_SLM,
           "a 2D block cannot lie in XEJIT_SLM: use xejit_build_load and xejit_build_store");
    DEMAND(builder,
           is_power_of_two(block->rows) && is_power_of_two(block->columns) && is_power_of_two(block->count),
           "the block has %d rows, %d columns and a count of %d: expected powers of two", block->rows,
           block->columns, block->count);
    DEMAND(builder, bytes <= 4, "a 2D block cannot hold %s: expected a type of at most 32 bits",
           name_of_type(block->type));
    const char *type = name_of_type(block->type);
    int most = bytes == 4 ? 2 : 4;
    DEMAND(builder, block->rows <= 32, "the block has %d rows: expected at most 32", block->rows);
    DEMAND(builder, block->count <= most, "the block's count is %d: expected at most %d for %s", block->count,
           most, type);
    DEMAND(builder, block->columns <= 64 / bytes / block->count && block->columns * bytes >= 4,
           "the block has %d columns: expected %d to %d for %s and a count of %d", block->columns, 4 / bytes,
           64 / bytes / block->count, type, block->count);
    DEMAND(builder, block->count == 1 || block->rows * block->columns * bytes >= target->grf_bytes,
           "the block has %d bytes: with a count above 1, expected at least %d",
           block->rows * block->columns * bytes, target->grf_bytes);
    DEMAND(builder,
           kind == MESSAGE_LOAD || (block->rows <= 8 && block->count == 1 && block->order == XEJIT_ROW_MAJOR),
           "a store is one row-major block of at most 8 rows");
    DEMAND(builder, (unsigned)block->order <= XEJIT_TRANSPOSED,
           "there is no order %d: expected XEJIT_ROW_MAJOR, XEJIT_VNNI or XEJIT_TRANSPOSED",
           (int)block->order);
    DEMAND(
        builder,
        block->order != XEJIT_VNNI || (bytes < 4 && block->columns <= 16 && block->rows * bytes >= 4),
        "the block is %d x %d %s: XEJIT_VNNI takes 8 or 16 bits, and at most 16 columns of at least 4 bytes",
        block->rows, block->columns, type);
    DEMAND(builder,
           block->order != XEJIT_TRANSPOSED || (bytes == 4 && block->columns <= 8 && block->count == 1),
           "a transposed load is one block of 32 bits and at most 8 columns");
}

static Operand start_2d(xejit_builder *builder, const xejit_block_2d *block, xejit_value x, xejit_value y,
                        MessageKind kind, Message *message)
{
    Program *program = builder->program;
    DEMAND(builder, block, "the block is NULL");
    int bytes = type_bytes(checked_type(builder, block->type));
    check_block(builder, block, bytes, kind);
    *message = message_in(builder, block->space, kind);
    message->shape = SHAPE_BLOCK_2D;
    message->element_bytes = (uint8_t)bytes;
    message->transform = block->order == XEJIT_VNNI ? TRANSFORM_VNNI
                         : block->order             ? TRANSFORM_TRANSPOSE
                                                    : TRANSFORM_NONE;

    Operand header = new_vector(program, TYPE_D, HEADER_DWORDS), less_one = int_immediate(-1);
    emit_zero(program, header, program->target->grf_bytes);
    emit_mov(program, 1, with_type(header, TYPE_Q), find_single(builder, block->base, ADDRESS, "the base"));
    emit_mad(program, 1, at_lane(header, 2), less_one,
             find_single(builder, block->width, XEJIT_S32, "the width"), int_immediate(bytes));
    emit2(program, OP_ADD, 1, at_lane(header, 3),
          find_single(builder, block->height, XEJIT_S32, "the height"), less_one);
    emit_mad(program, 1, at_lane(header, 4), less_one,
             find_single(builder, block->pitch, XEJIT_S32, "the pitch"), int_immediate(bytes));
    emit_mov(program, 1, at_lane(header, 5), find_single(builder, x, XEJIT_S32, "x"));
    emit_mov(program, 1, at_lane(header, 6), find_single(builder, y, XEJIT_S32, "y"));
    emit_mov(program, 1, at_lane(header, 7),
             int_immediate((block->columns - 1) | (block->rows - 1) << 8 | (block->count - 1) << 16));
    return header;
}

static int block_elements(const xejit_block_2d *block)
{
    return block->rows * block->columns * block->count;
}

static uint8_t block_registers(const xejit_builder *builder, const xejit_block_2d *block)
{
    return (uint8_t)divide_up(block_elements(block) * element_bytes(block->type),
                              builder->program->target->grf_bytes);
}

xejit_value xejit_build_load_2d(xejit_builder *builder, const xejit_block_2d *block, xejit_value x,
                                xejit_value y)
{
    BUILDING(builder, no_value);
    Message load;
    Operand header = start_2d(builder, block, x, y, MESSAGE_LOAD, &load);
    Operand data = new_vector(builder->program, register_type(block->type), block_elements(block));
    load.dst_registers = block_registers(builder, block);
    emit_message(builder->program, lanes(1), load, header, data);
    return add_value(builder, value_in(data, block->type, block_elements(block)));
}

void xejit_build_prefetch_2d(xejit_builder *builder, const xejit_block_2d *block, xejit_value x,
                             xejit_value y)
{
    BUILDING(builder, );
    Message prefetch;
    Operand header = start_2d(builder, block, x, y, MESSAGE_LOAD, &prefetch);
    prefetch.transform = TRANSFORM_NONE;
    emit_message(builder->program, lanes(1), prefetch, header, no_operand);
}

void xejit_build_store_2d(xejit_builder *builder, const xejit_block_2d *block, xejit_value x, xejit_value y,
                          xejit_value value)
{
    BUILDING(builder, );
    Message store;
    Operand header = start_2d(builder, block, x, y, MESSAGE_STORE, &store);
    BuilderValue data = find_value(builder, value, "the value");
    DEMAND(builder, data.type == block->type && data.count == block_elements(block),
           "the value is %s: expected the block's %d %s", describe(builder, data), block_elements(block),
           name_of_type(block->type));
    store.data_registers = block_registers(builder, block);
    emit_message(builder->program, lanes(1), store, header,
                 in_registers(builder, data, builder->program->target->grf_bytes));
}

void xejit_build_fence(xejit_builder *builder, xejit_space space)
{
    BUILDING(builder, );
    emit_fence(builder->program, message_in(builder, space, MESSAGE_FENCE).space);
}

void xejit_build_barrier(xejit_builder *builder)
{
    BUILDING(builder, );
    emit_barrier(builder->program);
}
