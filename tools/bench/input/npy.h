/* --load and --save: NumPy files in logical order, named after their tensors. */
#ifndef BENCH_NPY_H
#define BENCH_NPY_H

#include "data.h"

/* Replaces each input that the folder has a file for, rounded to the tensor's type. */
bool bench_load_inputs(const char *folder, const BenchProblem *problem, BenchData *data, BenchError *error);
/* Creates the folder if need be. A file holds float32, or int32 where that would round a value. */
bool bench_save_tensors(const char *folder, const BenchProblem *problem, const BenchData *data,
                        BenchError *error);

#endif
