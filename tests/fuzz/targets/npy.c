/* A .npy file is refused with a reason, or else it fills its tensor. */
#include "input/npy.h"
#include "fuzz/fuzz.h"
#include "input/script.h"
#include "support/process.h"

const long fuzz_quick_runs = 3000;

static void add_file(AddSeed *add, const char *type, const char *fortran_order, size_t element_bytes)
{
    char file[512] = "\x93NUMPY\x01\x00\x76";
    snprintf(file + 10, 0x76 + 1, "{'descr': '%s', 'fortran_order': %-5s, 'shape': (2, 3), }%57s\n", type,
             fortran_order, "");
    add(file, 10 + 0x76 + 6 * element_bytes);
}

void fuzz_seeds(AddSeed *add)
{
    add_file(add, "<f4", "False", 4);
    add_file(add, "<f4", "True", 4);
}

static char *folder;

static void remove_folder(void)
{
    remove_temporary_folder(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static BenchProblem problem;
    BenchError error = {0};
    if (!folder) {
        folder = make_temporary_folder();
        atexit(remove_folder);
        fuzz_require(bench_parse_problem("--matmul 2x3:3x4", &problem, &error), "the problem parses");
    }
    char *path = format_text("%s/src.npy", folder);
    write_file(path, data, size);
    BenchData values = {0};
    fuzz_require(bench_fill(&problem, BENCH_FILL_INTEGERS, &values, &error), "the problem has data");
    fuzz_require(bench_load_inputs(folder, &problem, &values, &error) || strstr(error.message, "src.npy"),
                 "a refusal names the file");
    bench_free_data(&values);
    remove(path);
    free(path);
    return 0;
}
