/* dpasw's src2, of which each thread of a fused pair holds a part. */
#include "sim/exec/operation.h"

enum { OWN_AT, EVEN_BYTES, ODD_BYTES }; /* an operation's constants */

void sim_prepare_shared_rows(SimOperation *operation)
{
    const SimInstruction *instruction = operation->instruction;
    if (operation->problem)
        return;
    operation->constant[OWN_AT] = operation->at[3];
    operation->constant[EVEN_BYTES] = sim_dpas_operand_bytes(instruction, 3);
    operation->constant[ODD_BYTES] =
        instruction->repeat_count * sim_dpas_row_bytes(instruction) - operation->constant[EVEN_BYTES];
    operation->at[3] = SIM_PAIR_ROWS_AT;
}

void sim_run_dpasw(SimThread *even, const SimOperation *operation)
{
    const uint32_t *constant = operation->constant;
    for (SimThread *thread = even; thread <= even + 1; thread++) {
        uint8_t *rows = thread->registers + SIM_PAIR_ROWS_AT;
        memcpy(rows, even[0].registers + constant[OWN_AT], constant[EVEN_BYTES]);
        memcpy(rows + constant[EVEN_BYTES], even[1].registers + constant[OWN_AT], constant[ODD_BYTES]);
    }
    for (SimThread *thread = even; thread <= even + 1; thread++)
        operation->run(thread, operation, operation + 1);
}
