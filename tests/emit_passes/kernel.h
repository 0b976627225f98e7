/* Small kernels, built by hand and run by one thread of the simulator on one buffer. */
#ifndef XEJIT_TESTS_EMIT_PASSES_KERNEL_H
#define XEJIT_TESTS_EMIT_PASSES_KERNEL_H

#include <check.h>

#include "emit/build.h"
#include "emit/emit.h"

enum { GRF = 64 };

typedef struct Kernel {
    Program *program;
    Operand buffer; /* its address, a scalar */
    uint64_t seed;
    const char *about; /* for a failure's message */
} Kernel;

/* Calls `test` with an empty program for the simulator's GPU. A job's failure fails the test. */
void with_program(int registers, uint64_t seed, void (*test)(Kernel *kernel));
/* For tests that run nothing and expect exact code for 64-byte registers: XeHPC stands in for XeHPG. */
void with_wide_program(int registers, uint64_t seed, void (*test)(Kernel *kernel));
/* with_program for many seeds: XEJIT_TEST_SEED picks one, and XEJIT_TEST_SCALE multiplies their number. */
void for_seeds(int count, int registers, void (*test)(Kernel *kernel));

void begin_kernel(Kernel *kernel);
void end_kernel(Kernel *kernel);
/* A load, prefetch or store of 64-byte registers, `offset` bytes into the buffer. */
void transfer(Kernel *kernel, MessageKind kind, Operand data, int offset, int registers);
/* Whether the simulator ran it without objection. */
bool try_kernel(const Kernel *kernel, void *buffer, size_t bytes);
void run_kernel(const Kernel *kernel, void *buffer, size_t bytes);

const char *listing(const Program *program);
int count_opcode(const Program *program, Opcode opcode);
/* Prints the kernel, then fails the test. */
void fail_kernel(const Kernel *kernel, const char *format, ...) PRINTF_LIKE(2);

void add_allocate_tests(Suite *suite);
void add_swsb_tests(Suite *suite);
void add_legalise_tests(Suite *suite);
void add_flow_tests(Suite *suite);
void add_eltwise_tests(Suite *suite);

#endif
