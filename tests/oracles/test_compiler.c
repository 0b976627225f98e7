/* Forms that need more than Intel's assembler to vouch for them. Its compiler must emit each as we do. */
#include "oracles/intel_tools.h"
#include "oracles/listing.h"
#include "support/check_main.h"
#include "support/process.h"
#include "xejit/builder.h"

static const xejit_value unmasked;

/* The builder's kernel, and the compiler's. */
typedef struct Pair {
    IntelTools tools;
    xejit_builder *builder;
    Listing listings[2];
} Pair;

static const char *const authors[2] = {"xejit", "Intel's compiler"};

static xejit_builder *start_pair(Pair *pair, Hw hw)
{
    xejit_kernel_shape shape = {target_of(hw)->name, "k", 128, 2, 1, 1, 1024};
    ck_assert(find_intel_tools(&pair->tools, TOOLS_NEWER, hw));
    ck_assert_int_eq(xejit_builder_create(&shape, &pair->builder), XEJIT_SUCCESS);
    return pair->builder;
}

/* Frees the source. */
static void list_pair(Pair *pair, char *source)
{
    const void *ours;
    Bytes zebins[2] = {{0}};
    ck_assert_msg(xejit_builder_finish(pair->builder, &ours, &zebins[0].size, NULL) == XEJIT_SUCCESS, "%s",
                  xejit_last_error());
    zebins[0].data = (uint8_t *)ours;
    char *complaint = compile_opencl(&pair->tools, source, &zebins[1]);
    ck_assert_msg(!complaint, "%s", complaint);
    for (int i = 0; i < 2; i++)
        pair->listings[i] = list_code(&pair->tools, find_section(zebins[i], ".text.k"));
    free(zebins[1].data);
    free(source);
}

static void end_pair(Pair *pair)
{
    free_listing(&pair->listings[0]);
    free_listing(&pair->listings[1]);
    xejit_builder_destroy(pair->builder);
}

/* `reading` starts iga64's comment on the message, which goes on to give a cache policy. */
static void expect_one_lane_message(const Pair *pair, bool is_predicated, const char *reading)
{
    for (int i = 0; i < 2; i++) {
        const Listing *listing = &pair->listings[i];
        bool found = false;
        for (const ListingLine *line = listing->lines; line < listing->lines + listing->count; line++)
            found |= strstr(line->comment, reading) == line->comment && strstr(line->code, "(1|M0)") &&
                     (strstr(line->code, "(W&") != NULL) == is_predicated;
        ck_assert_msg(found, "%s sends no `%s`", authors[i], reading);
    }
}

START_TEST(one_lane_takes_two_address_registers)
{
    Pair pair;
    xejit_builder *builder = start_pair(&pair, _i);
    xejit_value pointer = xejit_build_pointer(builder, 0);
    xejit_value byte = xejit_build_load(builder, XEJIT_GLOBAL, pointer, XEJIT_S8, 1, unmasked);
    xejit_build_store(builder, XEJIT_GLOBAL, pointer, byte, unmasked);
    list_pair(&pair, format_text("kernel void k(global char *p) { p[0] = p[1001]; }"));
    expect_one_lane_message(&pair, false, "wr:2+0, rd:1; load.ugm.d8u32.a64");
    expect_one_lane_message(&pair, false, "wr:2+1, rd:0; store.ugm.d8u32.a64");
    end_pair(&pair);
}
END_TEST

/* oneDNN's convolutions avoid block stores of less than a register on XeHPC. The compiler does not. */
static const struct {
    xejit_space space;
    const char *qualifier, *unit, *address;
} spaces[] = {{XEJIT_GLOBAL, "global", "ugm", "a64"}, {XEJIT_SLM, "local", "slm", "a32"}};

static const char partial_stores[] =
    "#define STORE(space, type) \\\n"
    "    void __attribute__((overloadable)) __spirv_PredicatedStoreINTEL(space type *, type, bool);\n"
    "#define BOTH_WAYS(type, index, value) \\\n"
    "    ((SPACE type *)p)[n * index] = value; \\\n"
    "    __spirv_PredicatedStoreINTEL((SPACE type *)p + n * (index + 1), value, n > index);\n"
    "STORE(SPACE, int) STORE(SPACE, int2) STORE(SPACE, int4) STORE(SPACE, int8)\n"
    "kernel void k(SPACE int *p, int8 v, int n) {\n"
    "    BOTH_WAYS(int, 3, v.s0) BOTH_WAYS(int2, 5, v.s01) BOTH_WAYS(int4, 7, v.lo) BOTH_WAYS(int8, 9, v)\n"
    "}\n";

START_TEST(blocks_store_parts_of_a_register)
{
    Pair pair;
    xejit_builder *builder = start_pair(&pair, HW_XEHPC);
    xejit_space space = spaces[_i].space;
    xejit_value mask = xejit_build_scalar(builder, 0, XEJIT_S32);
    xejit_value address = space == XEJIT_SLM ? mask : xejit_build_pointer(builder, 0);
    for (int dwords = 1; dwords <= 8; dwords *= 2) {
        xejit_value halves = xejit_build_variable(builder, XEJIT_F16, 2 * dwords);
        xejit_build_store(builder, space, address, halves, unmasked);
        xejit_build_store(builder, space, address, halves, mask);
    }
    list_pair(&pair, format_text("#define SPACE %s\n%s", spaces[_i].qualifier, partial_stores));
    for (int dwords = 1; dwords <= 8; dwords *= 2) {
        char *reading =
            format_text("wr:1+1, rd:0; store.%s.d32x%dt.%s", spaces[_i].unit, dwords, spaces[_i].address);
        expect_one_lane_message(&pair, false, reading);
        expect_one_lane_message(&pair, true, reading);
        free(reading);
    }
    end_pair(&pair);
}
END_TEST

static void expect_dummy(const Listing *listing, const char *author)
{
    const ListingLine *dummy = listing->lines;
    while (dummy + 1 < listing->lines + listing->count && !strstr(dummy->code, "dpas"))
        dummy++;
    const char *operands = strstr(dummy->code, "(8|M0)r");
    ck_assert_msg(strstr(dummy->code, "dpas") && operands, "%s emits no dpas", author);
    long sums = strtol(operands + strlen("(8|M0)r"), NULL, 10);
    char *opening = format_text("(8|M0)r%ld:fnull:fr%ld:hfr%ld.0:hf{Atomic", sums, sums, sums);
    char *following = format_text("(8|M0)r%ld:fr%ld:f", sums, sums);
    ck_assert_msg(strstr(dummy[0].code, opening) && strstr(dummy[1].code, following), "%s emits %s and %s",
                  author, dummy[0].code, dummy[1].code);
    free(opening);
    free(following);
}

START_TEST(a_dummy_dpas_aims_at_the_sums)
{
    bool is_paired = _i;
    Pair pair;
    xejit_builder *builder = start_pair(&pair, HW_XEHPG);
    xejit_value sums = xejit_build_variable(builder, XEJIT_F32, 64);
    xejit_value a = xejit_build_variable(builder, XEJIT_F16, is_paired ? 64 : 128);
    (is_paired ? xejit_build_pair_mma : xejit_build_mma)(builder, sums, a,
                                                         xejit_build_variable(builder, XEJIT_F16, 128));
    list_pair(&pair,
              format_text("__attribute__((intel_reqd_sub_group_size(8)))\n"
                          "kernel void k(global float8 *c, global int%d *a, global int8 *b, int n) {\n"
                          "    size_t i = get_global_id(0);\n"
                          "    c[i] = intel_sub_group_f16_f16_%smatrix_mad_k16(a[i], b[i] ^ n, c[i]);\n"
                          "}\n",
                          is_paired ? 4 : 8, is_paired ? "split_" : ""));
    for (int i = 0; i < 2; i++)
        expect_dummy(&pair.listings[i], authors[i]);
    end_pair(&pair);
}
END_TEST

int main(void)
{
    IntelTools tools;
    if (!find_intel_tools(&tools, TOOLS_NEWER, HW_XEHPC))
        return EXIT_SKIPPED;
    TCase *tests = tcase_create("compiler");
    tcase_add_loop_test(tests, one_lane_takes_two_address_registers, 0, HW_COUNT);
    tcase_add_loop_test(tests, blocks_store_parts_of_a_register, 0, COUNT_OF(spaces));
    tcase_add_loop_test(tests, a_dummy_dpas_aims_at_the_sums, 0, 2);
    return run_test_case("oracles-compiler", tests);
}
