#ifndef XEJIT_TESTS_SIM_EXEC_SUITES_H
#define XEJIT_TESTS_SIM_EXEC_SUITES_H

#include "sim/isa/instruction.h"
#include "support/random.h"

#include <check.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Random bits that decode, and name no register that a GPU might lack. */
SimInstruction random_instruction(Random *random, SimHw hw, bool compacted, uint8_t bytes[16]);

void add_decoder_tests(TCase *tests);
void add_handler_tests(TCase *tests);
void add_semantics_tests(TCase *tests);
void add_fault_tests(TCase *tests);
void add_fusion_tests(TCase *tests);

#endif
