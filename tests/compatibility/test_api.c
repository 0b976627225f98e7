/* The headers and the shared library against api.inc. A change to a type or a value does not compile. */
#include "compatibility/frozen.h"
#include "xejit/builder.h"
#include "xejit/sim.h"

#define KEPT(condition, name) _Static_assert(condition, #name " has been released, and must not change");
#define HAS_TYPE(expression, type) __builtin_types_compatible_p(__typeof__(expression), type)

/* The pointer makes the linker look for the symbol. */
#define FUNCTION(name, result, parameters)        \
    KEPT(HAS_TYPE(name, result parameters), name) \
    __typeof__(name) *exported_##name = name;
#define STRUCT(name, bytes) KEPT(sizeof(name) == (bytes), name)
#define FIELD(owner, name, type, offset) \
    KEPT(HAS_TYPE(((owner *)0)->name, type) && offsetof(owner, name) == (offset), name)
#define CONSTANT(name, value) KEPT((name) == (value), name)
#define LIMIT(name, least) KEPT((name) >= (least), name)
#include "compatibility/api.inc"

#define LIBRARY "'" XEJIT_BINARY_DIR "/lib/libxejit.so'"

START_TEST(all_that_is_public_is_frozen)
{
    expect_all_frozen("nm -Dj --defined-only " LIBRARY " | grep -v '^_'", "api.inc");
    expect_all_frozen(
        "grep -ohE '\\<(XEJIT_\\w+ =|CL_\\w+_XEJIT|XEJIT_MAX_\\w+)' include/xejit/* | tr -d ' ='; "
        "sed -n 's/^typedef struct \\(\\w*\\) {/\\1/p' include/xejit/*",
        "api.inc");
}
END_TEST

START_TEST(names_that_programs_hold_are_kept)
{
    ShellResult result = run_shell("objdump -p " LIBRARY " | awk '/SONAME/ { print $2 }'");
    ck_assert_str_eq(result.output, "libxejit.so.0\n");
    free(result.output);
    ck_assert_str_eq(XEJIT_SIM_PLATFORM_PREFIX, "xejit");
    static const char *const gpus[] = {"xehpc", "xe2", "xe3", "xehpg"};
    for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++) {
        xejit_engine *engine;
        ck_assert_int_eq(xejit_engine_create_offline(gpus[i], 8, &engine), XEJIT_SUCCESS);
        ck_assert_str_eq(xejit_engine_hw(engine), gpus[i]);
        xejit_engine_destroy(engine);
    }
}
END_TEST

START_TEST(reserved_words_are_written_as_zeros_and_must_stay_so)
{
    static const uint64_t zeros[4];
    xejit_engine *engine;
    xejit_op *op;
    xejit_tensor tensor;
    xejit_launch launch;
    xejit_cache_stats stats;
    memset(&tensor, 0xFF, sizeof tensor);
    memset(&launch, 0xFF, sizeof launch);
    memset(&stats, 0xFF, sizeof stats);
    ck_assert_int_eq(xejit_engine_create_offline("xehpc", 8, &engine), XEJIT_SUCCESS);
    ck_assert_int_eq(xejit_tensor_init(&tensor, XEJIT_F32, 2, (int64_t[]){8, 8}, "ab"), XEJIT_SUCCESS);
    xejit_matmul matmul = {.src = tensor, .weights = tensor, .dst = tensor};
    ck_assert_int_eq(xejit_matmul_create(engine, &matmul, NULL, &op), XEJIT_SUCCESS);
    ck_assert_int_eq(xejit_op_export(op, 0, &launch), XEJIT_SUCCESS);
    ck_assert_int_eq(xejit_engine_cache_stats(engine, &stats), XEJIT_SUCCESS);
    ck_assert_mem_eq(launch.reserved, zeros, sizeof launch.reserved);
    ck_assert_mem_eq(stats.reserved, zeros, sizeof stats.reserved);
    xejit_op_destroy(op);

    matmul.weights.reserved[2] = 1;
    ck_assert_int_eq(xejit_matmul_create(engine, &matmul, NULL, &op), XEJIT_INVALID_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(xejit_last_error(), "weights has reserved words that are not zero"));
    xejit_engine_destroy(engine);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("api");
    tcase_add_test(tests, all_that_is_public_is_frozen);
    tcase_add_test(tests, names_that_programs_hold_are_kept);
    tcase_add_test(tests, reserved_words_are_written_as_zeros_and_must_stay_so);
    return run_test_case("compatibility-api", tests);
}
