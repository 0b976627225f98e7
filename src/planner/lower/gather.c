/* Loads and stores with an address for each element. A lane whose coordinates leave the view is switched off.
 */
#include "planner/kernel/messages.h"
#include "planner/lower/lowering.h"

typedef struct Scattered {
    Lowering *lowering;
    const Node *node;
    int slot, rank, run;
    Value at[XEJIT_MAX_RANK];
    Extents whole;
    Message message;
} Scattered;

static Scattered start_scattered(Lowering *lowering, const Node *node, MessageKind kind)
{
    Generator *gen = lowering->gen;
    Scattered access = {lowering, node, .slot = (int)node->number,
                        .whole = extents_of(lowering->graph, node->dims)};
    access.rank = coordinates_in(lowering->graph, node->operands[0], access.at);
    access.run = min_int(min_int(longest_run(lowering, access.whole, access.at, access.rank),
                                 longest_run(lowering, access.whole, node->operands + 1, 2)),
                         2 * gen->target->simd);
    access.message = (Message){.kind = (uint8_t)kind,
                               .element_bytes = (uint8_t)type_bytes(type_of(gen, access.slot)),
                               .vector = 1,
                               .cache = kind == MESSAGE_STORE ? CACHE_DEFAULT : CACHE_BOTH};
    return access;
}

static bool is_known_inside(const Graph *graph, Value coordinate)
{
    return node_of(graph, coordinate)->op == NODE_RANGE && node_of(graph, coordinate)->detail == NO_DIM;
}

/* Sends the message for the run of elements from `first` on. */
static void send_run(const Scattered *access, int first, Operand payload)
{
    Lowering *lowering = access->lowering;
    Generator *gen = lowering->gen;
    Program *program = gen->program;
    int count = access->run;
    Value mask = access->node->operands[1];
    /* A comparison that gets its registers now takes a flag, so that comes before this one is set. */
    Operand coordinates[XEJIT_MAX_RANK], offsets = new_vector(program, offset_type(gen), count);
    for (int axis = 0; axis < access->rank; axis++)
        coordinates[axis] = elements_at(lowering, access->at[axis], access->whole, first);
    Mode mode = {.lanes = (uint16_t)count, .flag = (uint8_t)next_flag(lowering)};
    if (mask) {
        test_elements(lowering, mask, access->whole, first, mode);
        mode.predicate = PREDICATE_SET;
    }
    for (int axis = 0; axis < access->rank; axis++) {
        Operand stride = offset_value(gen, stride_of(gen, access->slot, axis));
        if (axis)
            emit_mad(program, count, offsets, offsets, stride, coordinates[axis]);
        else
            emit2(program, OP_MUL, count, offsets, stride, coordinates[axis]);
        if (is_known_inside(lowering->graph, access->at[axis]))
            continue;
        /* A predicated compare leaves a clear flag clear. */
        Mode test = mode;
        test.condition = CONDITION_LT;
        emit(program, OP_CMP, test, no_operand, with_type(coordinates[axis], TYPE_UD),
             with_type(value_of(gen, extent_of(gen, access->slot, axis)), TYPE_UD), no_operand);
        mode.predicate = PREDICATE_SET;
    }
    Operand addresses = new_vector(program, TYPE_Q, count);
    emit2(program, OP_ADD, count, addresses, wide_value_of(gen, address_of(gen, access->slot)),
          gen->key->wide_offsets ? offsets : with_type(offsets, TYPE_UD));
    emit_message(program, mode, access->message, addresses, payload);
}

static Operand new_payload(const Scattered *access)
{
    Generator *gen = access->lowering->gen;
    return new_vector(gen->program, TYPE_UD, access->run * lane_bytes(type_of(gen, access->slot)) / 4);
}

static Operand elements_in(const Scattered *access, Operand payload)
{
    return as_payloads(access->lowering->gen, access->slot, payload, false);
}

Operand gather(Lowering *lowering, const Node *load)
{
    enum { IN_FLIGHT = 8 };
    Program *program = lowering->gen->program;
    Scattered access = start_scattered(lowering, load, MESSAGE_LOAD);
    int lanes = lane_count(access.whole), run = access.run;
    Operand result = new_data(lowering, load->type, lanes), payloads[IN_FLIGHT];
    /* Dwords need no move, so nothing waits for them until they are used. */
    if (lanes == run && lanes > 1 && access.message.element_bytes == 4) {
        emit_zero(program, result, 4 * run);
        send_run(&access, 0, with_type(result, TYPE_UD));
        return result;
    }
    for (int first = 0; first < lanes; first += IN_FLIGHT * run) {
        int count = min_int((lanes - first) / run, IN_FLIGHT);
        for (int i = 0; i < count; i++) {
            payloads[i] = new_payload(&access);
            emit_zero(program, payloads[i], run * lane_bytes(result.type));
            send_run(&access, first + i * run, payloads[i]);
        }
        for (int i = 0; i < count; i++)
            emit_mov(program, run, at_lane(result, first + i * run), elements_in(&access, payloads[i]));
    }
    return result;
}

void scatter(Lowering *lowering, const Node *store)
{
    Program *program = lowering->gen->program;
    Scattered access = start_scattered(lowering, store, MESSAGE_STORE);
    for (int first = 0; first < lane_count(access.whole); first += access.run) {
        Operand values = elements_at(lowering, store->operands[2], access.whole, first);
        Operand payload = new_payload(&access);
        emit_mov(program, access.run,
                 values.type == TYPE_D || values.type == TYPE_UD ? payload : elements_in(&access, payload),
                 values);
        send_run(&access, first, payload);
    }
}
