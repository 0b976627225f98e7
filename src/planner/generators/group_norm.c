/* GroupNorm's descriptors, and the records that its kernels pass on. */
#include "planner/generators/group_norm.h"

static bool has_valid_tile(const Descriptor *desc)
{
    if (desc->stage == STAGE_MERGE)
        return tile_product(desc->iter) == 1;
    int channels = tile_size(desc->iter, DIM_IC), pixels = tile_size(desc->iter, DIM_IW);
    int elements = tile_product(desc->iter);
    return (channels == RUN || channels == PLANAR_CHANNELS) && is_power_of_two(pixels) &&
           elements == channels * pixels && elements >= 256 && elements <= 1024 && desc->src.type &&
           desc->dst.type;
}

void generate_group_norm(Generator *gen)
{
    static void (*const stages[GROUP_NORM_STAGES])(Generator *) = {[STAGE_APPLY] = generate_norm_apply,
                                                                   [STAGE_SUMS] = generate_norm_sums,
                                                                   [STAGE_MERGE] = generate_norm_merge,
                                                                   [STAGE_WHOLE] = generate_norm_whole};
    const Descriptor *desc = gen->desc;
    int members = tile_size(desc->tg, DIM_IW);
    if (desc->stage >= GROUP_NORM_STAGES || !has_valid_tile(desc) || tile_product(desc->tg) != members ||
        (members != NORM_THREADS && members != (is_whole(gen) ? MOST_NORM_THREADS : 1)))
        job_fail(
            gen->job, XEJIT_INVALID_ARGUMENT,
            "op=gnorm has stages 0 to 2, with tg=iw8 or no tg, and stage 3, with tg=iw8 or iw32. Stage 2 "
            "takes no iter; "
            "the rest need src, dst, and an iter such as ic32iw16 or ic8iw64, of 256, 512 or 1024 elements");
    stages[desc->stage](gen);
}

void complete_group_norm_key(KernelKey *key)
{
    const Descriptor *desc = &key->desc;
    bool forward = desc->prop == XEJIT_FORWARD, to_parameters = desc->prop == XEJIT_BACKWARD_WEIGHTS;
    uint8_t access = desc->block_2d ? ACCESS_2D : ACCESS_LANES;
    key->slots[SLOT_A] = (SlotKey){.type = desc->src.type, .access = access};
    key->slots[SLOT_B] = (SlotKey){.type = forward ? XEJIT_TYPE_NONE : desc->dst.type, .access = access};
    key->slots[SLOT_C] = (SlotKey){.type = forward ? desc->dst.type : desc->src.type, .access = access};
    for (int slot = SLOT_MEAN; slot <= SLOT_GROUP_RESULTS; slot++)
        key->slots[slot].type = slot != SLOT_CHANNEL_PARTS || to_parameters ? XEJIT_F32 : XEJIT_TYPE_NONE;
}

static void move_records(Generator *gen, MessageKind kind, Mode mode, const Records *records, Operand data)
{
    int bytes = type_bytes(type_of(gen, records->slot));
    Scalar start = plus(address_of(gen, records->slot),
                        widened(offset_of(gen, records->first, constant(bytes * records->fields))));
    Operand addresses = new_vector(gen->program, TYPE_Q, mode.lanes);
    emit2(gen->program, OP_ADD, mode.lanes, addresses, wide_value_of(gen, start), records->bytes);
    Message message = {.kind = (uint8_t)kind,
                       .element_bytes = (uint8_t)bytes,
                       .vector = (uint8_t)records->fields,
                       .cache = kind == MESSAGE_LOAD ? CACHE_BOTH : CACHE_DEFAULT};
    emit_message(gen->program, mode, message, addresses, data);
}

Operand gather_records(Generator *gen, Mode mode, const Records *records)
{
    int count = mode.lanes * records->fields;
    Type type = type_of(gen, records->slot);
    Operand data = with_type(new_vector(gen->program, TYPE_F, count), type);
    if (mode.predicate)
        emit_zero(gen->program, data, count * 4);
    move_records(gen, MESSAGE_LOAD, mode, records, data);
    return with_stride(data, 4 / type_bytes(type));
}

void scatter_records(Generator *gen, Mode mode, const Records *records, Operand fields)
{
    move_records(gen, MESSAGE_STORE, mode, records, fields);
}

/* Halves are added while they are whole registers; within a register, only the integer pipe can deal lanes.
 */
Operand sum_neighbours(Generator *gen, Operand values, int count, int width)
{
    Program *program = gen->program;
    for (; width > 1; width /= 2) {
        int half = width / 2;
        Operand sums = new_vector(program, TYPE_F, count /= 2);
        if (half >= gen->target->simd) {
            for (int i = 0; i < count; i += half)
                emit2(program, OP_ADD, half, at_lane(sums, i), at_lane(values, 2 * i),
                      at_lane(values, 2 * i + half));
        } else {
            Operand odd = new_vector(program, TYPE_F, count);
            convert_elements(program, count, sums, with_stride(values, 2));
            convert_elements(program, count, odd, with_stride(at_lane(values, 1), 2));
            emit2(program, OP_ADD, count, sums, sums, odd);
        }
        values = sums;
    }
    return values;
}

Operand divided_by_group_size(Generator *gen, Operand sums)
{
    emit2(gen->program, OP_MUL, 2, sums, sums,
          float_parameter(gen, &gen->problem->constants[CONSTANT_RECIPROCAL_OF_GROUP_SIZE]));
    return sums;
}

void store_record(Generator *gen, int slot, Scalar index, const Operand *fields, int count, Scalar is_meant)
{
    for (int i = 0; i < count && has_slot(gen, slot); i++) {
        Operand data = new_vector(gen->program, TYPE_F, 1);
        convert_elements(gen->program, 1, data, fields[i]);
        Records records = {slot, 1, offset_of(gen, index, constant(count)), int_immediate(4 * i)};
        scatter_records(gen, where_meant(gen, lanes(1), is_meant), &records, data);
    }
}
