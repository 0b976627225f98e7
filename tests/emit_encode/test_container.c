/* The zebin: what it declares, and whether Intel's check accepts it. */
#include <stdlib.h>
#include <string.h>

#include "emit_encode/fixture.h"
#include "oracles/intel_tools.h"

static Program *program_with_everything(Hw hw)
{
    Program *program = test_program(hw, 256);
    program->interface = (KernelInterface){.name = "conv_fwd",
                                           .registers = 256,
                                           .simd = 16,
                                           .threads = 6,
                                           .slm_bytes = 4096,
                                           .pointer_count = 2,
                                           .pointer_offsets = {8, 64},
                                           .span_count = 2,
                                           .struct_bytes = 60,
                                           .spans = {{16, 0, 48}, {72, 48, 12}}};
    append(program, (Instruction){DPAS(8), TOKEN(SET, 0), .dst = R(8, 0, 1, F),
                                  .src = {NONE, R(16, 0, 1, BF), R(24, 0, 1, BF)}});
    append(program, (Instruction){SEND(BARRIER, 1), LENGTHS(0, 1, 0), TOKEN(SET, 1), .src = {RAW(2)}});
    append(program, (Instruction){OP(SYNC_BAR, 1)});
    append_end_of_thread(program);
    return program;
}

static Program *empty_program(Hw hw)
{
    Program *program = test_program(hw, 128);
    program->interface.slm_bytes = 0;
    append_end_of_thread(program);
    return program;
}

static Bytes zebin_of(const Program *program)
{
    validate_program(program);
    return package_zebin(program, encode_program(program));
}

static bool declares(Bytes zebin, const char *text)
{
    Bytes info = find_section(zebin, ".ze_info");
    return memmem(info.data, info.size, text, strlen(text));
}

START_TEST(declarations_follow_from_the_program)
{
    Program *program = program_with_everything(HW_XEHPC);
    Bytes full = zebin_of(program), empty = zebin_of(empty_program(HW_XEHPC));
    const char *const only_in_full[] = {
        "name: conv_fwd\n",
        "grf_count: 256\n",
        "required_work_group_size: [ 96, 1, 1 ]\n",
        "has_dpas: true\n",
        "barrier_count: 1\n",
        "slm_size: 4096\n",
        "arg_index: 1\n        offset: 64\n        size: 8\n",
        "arg_index: 2\n        offset: 72\n        size: 12\n        source_offset: 48\n"};
    for (size_t i = 0; i < COUNT_OF(only_in_full); i++)
        ck_assert_msg(declares(full, only_in_full[i]) && !declares(empty, only_in_full[i]), "%s",
                      only_in_full[i]);
    ck_assert(!declares(empty, "payload_arguments") && !declares(empty, "slm_size"));

    Bytes code = encode_program(program), section = find_section(full, ".text.conv_fwd");
    ck_assert_uint_eq(section.size, code.size);
    ck_assert_mem_eq(section.data, code.data, code.size);
}
END_TEST

START_TEST(ocloc_accepts_the_container)
{
    IntelTools tools;
    if (!find_intel_tools(&tools, release_for(_i), _i))
        return;
    Bytes zebin = zebin_of(program_with_everything(_i));
    ASSERT_AGREES(check_container(&tools, zebin));
    ASSERT_AGREES(check_container(&tools, zebin_of(empty_program(_i))));

    Bytes info = find_section(zebin, ".ze_info");
    char *key = memmem(info.data, info.size, "simd_size", strlen("simd_size"));
    *key = 'x';
    char *complaint = check_container(&tools, zebin);
    ck_assert_ptr_nonnull(complaint);
    free(complaint);
}
END_TEST

void add_container_tests(TCase *tests)
{
    tcase_add_test(tests, declarations_follow_from_the_program);
    tcase_add_loop_test(tests, ocloc_accepts_the_container, HW_XEHPC, HW_XE3 + 1);
}
