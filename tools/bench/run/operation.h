/* From a problem to the library's operation. */
#ifndef BENCH_OPERATION_H
#define BENCH_OPERATION_H

#include "problem.h"

/* False, with the library's reason in `error`, unless `status` is SUCCESS. */
bool bench_succeeds(xejit_status status, BenchError *error);
bool bench_create_op(xejit_engine *engine, const BenchProblem *problem, xejit_op **op, BenchError *error);
/* How `arg` lies in memory: as the problem says, or as the operation chose for "any". */
bool bench_placed_tensor(const BenchProblem *problem, const xejit_op *op, int arg, xejit_tensor *tensor,
                         BenchError *error);

#endif
