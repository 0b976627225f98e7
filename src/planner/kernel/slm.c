#include "planner/kernel/slm.h"

enum { MAX_BLOCK_BYTES = 256 };

void move_slm_bytes(Program *program, MessageKind kind, Operand start, int offset, Operand data, int bytes)
{
    for (int done = 0; done < bytes;) {
        int piece = MAX_BLOCK_BYTES;
        while (piece > bytes - done)
            piece /= 2;
        Operand address = new_vector(program, TYPE_D, 1);
        emit2(program, OP_ADD, 1, address, start, int_immediate(offset + done));
        Message message = {.kind = (uint8_t)kind,
                           .shape = SHAPE_BLOCK,
                           .space = SPACE_SLM,
                           .element_bytes = 4,
                           .vector = (uint8_t)(piece / 4)};
        emit_message(program, lanes(1), message, address, at_byte(data, done));
        done += piece;
    }
}
