/* The self-test's steps: probes first, then whole operations. */
#include "selftest/probes/probes.h"

#define PROBE(family, outputs, from, to, ...) \
    .probe = {bench_build_##family, bench_expect_##family, outputs, XEJIT_##from, XEJIT_##to, __VA_ARGS__}
#define CHECKED(words) .command = "--mode=CP " words
#define TIMED(words) .command = "--mode=F " words

/* clang-format off */
const BenchStep bench_steps[] = {
    {"empty kernel", .probe = {bench_build_nothing, .input = XEJIT_S32, .output = XEJIT_S32}},
    {"argument and store", PROBE(argument, LANES, S32, S32, 0)},
    {"256 registers", PROBE(argument, LANES, S32, S32, .registers = 256)},
    {"group and thread indices", PROBE(indices, 81, S32, S32, .threads = 3, .groups = 3)},
    {"block load", PROBE(copy, 64, F32, F32, XEJIT_GLOBAL)},
    {"block load past L1", PROBE(copy, 64, F32, F32, XEJIT_GLOBAL_L3_ONLY)},
    {"1 lane", PROBE(few_lanes, 1, S8, S8, 0)},
    {"8 lanes", PROBE(few_lanes, 8, F32, F32, 0)},
    {"masked lanes, 32 bits", PROBE(gather, STORED_LANES, F32, F32, 0)},
    {"masked lanes, 16 bits", PROBE(gather, STORED_LANES, F16, F16, 0)},
    {"masked lanes, 8 bits", PROBE(gather, STORED_LANES, S8, S8, 0)},
    {"integer arithmetic", PROBE(operators, WIDE * (XEJIT_SHIFT_RIGHT + 1), S32, S32, 0)},
    {"float arithmetic", PROBE(operators, WIDE * (XEJIT_OVER + 1), F32, F32, .tolerance = 2.4e-7)},
    {"bf16 conversions", PROBE(conversion, 64, BF16, BF16, 0)},
    {"f16 conversions", PROBE(conversion, 64, F16, F16, 0)},
    {"s8 conversions", PROBE(conversion, 256, S8, S8, 0)},
    {"s32 conversions", PROBE(conversion, 64, S32, S32, 0)},
    {"exp, log, sqrt, tanh", PROBE(functions, WIDE * FUNCTION_COUNT, F32, F32, .tolerance = 2e-6)},
    {"loop and branch", PROBE(loop, LANES, S32, S32, 0)},
    {"threads that branch apart", PROBE(parting, 8 * LANES, S32, S32, .threads = 8)},
    {"SLM and barrier", PROBE(exchange, 4 * LANES, S32, S32, .threads = 4, .slm_bytes = 1024)},
    {"64 threads, 64 KiB of SLM", PROBE(exchange, 64 * LANES, S32, S32, .threads = 64, .slm_bytes = 64 << 10)},
    {"32 large threads, all SLM",
     PROBE(exchange, 32 * LANES, S32, S32, .registers = 256, .threads = 32, .slm_bytes = BENCH_ALL_SLM)},
    {"SLM staging in a loop", PROBE(staging, 16 * LANES, S32, S32, .threads = 16, .slm_bytes = 2048)},
    {"global fence", PROBE(exchange, 2 * 4 * LANES, S32, S32, .threads = 4)},
    {"2D load", PROBE(load_2d, 512, F16, F16, XEJIT_ROW_MAJOR), .need = BENCH_NEEDS_2D},
    {"2D prefetch", PROBE(load_2d, 256, F32, F32, XEJIT_ROW_MAJOR + PREFETCHED), .need = BENCH_NEEDS_2D},
    {"2D load, VNNI 16 bits", PROBE(load_2d, 512, BF16, BF16, XEJIT_VNNI), .need = BENCH_NEEDS_2D},
    {"2D load, VNNI 8 bits", PROBE(load_2d, 1024, S8, S8, XEJIT_VNNI), .need = BENCH_NEEDS_2D},
    {"2D load, transposed", PROBE(load_2d, 128, F32, F32, XEJIT_TRANSPOSED), .need = BENCH_NEEDS_2D},
    {"2D store", PROBE(store_2d, STORE_ROWS * MATRIX_COLUMNS, F16, F16, 0), .need = BENCH_NEEDS_2D},
    {"dpas f16, two rows", PROBE(dpas, 0, F16, F32, .mma_rows = 2)},
    {"dpas bf16, chained", PROBE(dpas, 0, BF16, F32, .mma_rows = MOST_DPAS * DPAS_ROWS)},
    {"dpas s8, chained", PROBE(dpas, 0, S8, S32, .mma_rows = 2 * DPAS_ROWS)},
    {"dpas tf32, chained", PROBE(dpas, 0, F32, F32, .mma_rows = 2 * DPAS_ROWS), .need = BENCH_NEEDS_TF32},
    {"dpasw f16", PROBE(dpasw, 0, F16, F32, .mma_rows = DPAS_ROWS, .threads = 2), .need = BENCH_NEEDS_PAIRS},
    {"dpasw s8, chained",
     PROBE(dpasw, 0, S8, S32, .mma_rows = 2 * DPAS_ROWS, .threads = 4), .need = BENCH_NEEDS_PAIRS},
    {"matmul f32", CHECKED("--matmul --dt=f32 37x70:70x45")},
    {"matmul f16, bias, GELU", CHECKED("--matmul --dt=f16 --bia-dt=f16 --attr-post-ops=gelu_erf 96x128:128x160")},
    {"matmul int8, long K", CHECKED("--matmul --dt=u8:s8:s32 8x4096:4096x32")},
    {"conv forward", CHECKED("--conv --dt=bf16 --attr-post-ops=sum+relu mb2ic32ih14oc64kh3ph1")},
    {"conv first layer", CHECKED("--conv --dir=FWD_I --dt=f16 mb1ic3ih32oc32kh7sh2ph3")},
    {"conv NCHW, odd sizes", CHECKED("--conv --dt=f16 --stag=abx --dtag=abx mb1ic17ih9oc19kh3ph1")},
    {"conv depthwise", CHECKED("--conv --dt=f16 g48mb1ic48ih14oc48kh3ph1")},
    {"conv backward data", CHECKED("--conv --dir=BWD_D --dt=bf16 mb2ic32ih14oc32kh3sh2ph1")},
    {"conv backward weights", CHECKED("--conv --dir=BWD_WB --dt=bf16 mb2ic32ih14oc32kh3ph1")},
    {"GroupNorm forward", CHECKED("--gnorm --dt=f16 --tag=axb --flags=CH --attr-post-ops=swish:1 g8mb2ic64ih16")},
    {"GroupNorm backward", CHECKED("--gnorm --dir=BWD_DW --dt=bf16 --flags=CH g8mb2ic64ih16")},
    {"large matmul, time only", TIMED("--matmul --dt=f16 4096x4096:4096x4096")},
    {"large conv, time only", TIMED("--conv --dir=FWD_I --dt=f16 mb32ic256ih14oc256kh3ph1")},
};
/* clang-format on */

const size_t bench_step_count = BENCH_COUNT(bench_steps);
