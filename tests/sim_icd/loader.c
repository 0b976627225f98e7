/* The zebin loader and the payload that it builds. With --driver, the damaged binaries go to whatever OpenCL
 * driver is present, to show that Intel's refuses them too. */
#include "sim/zebin/payload.h"
#include "sim_icd/runner.h"
#include "sim_icd/sample.h"
#include "support/opencl.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Damage {
    const char *reason;    /* in the log */
    bool stricter;         /* than Debian 12's driver, which takes the binary or crashes on it */
    const char *from, *to; /* in .ze_info; or else */
    size_t offset, bytes;
    uint64_t value;
} Damage;

/* clang-format off */
#define TEXT(old, new) .from = (old), .to = (new)
#define SET(field, new) .offset = offsetof(Sample, field), .bytes = sizeof(((Sample *)0)->field), .value = (new)
#define STRICTER .stricter = true

static const Damage damages[] = {
    {"no ELF header", SET(header.e_ident[1], 'X')},
    {"ELF type", SET(header.e_type, ET_DYN)},
    {"section table lies outside", SET(header.e_shoff, 1 << 20)},
    {"no table of section names", SET(header.e_shstrndx, 0), STRICTER},
    {"section 2 lies outside", SET(sections[SAMPLE_CODE].sh_size, 1 << 20)},
    {"name of section 2", SET(sections[SAMPLE_CODE].sh_name, 1 << 20), STRICTER},
    {"unknown section", SET(sections[SAMPLE_SPARE].sh_type, 0x1234)},
    {"unknown section", SET(sections[SAMPLE_SPARE].sh_type, SHT_PROGBITS)},
    {"more than one", SET(sections[SAMPLE_SPARE].sh_type, 0xFF000011)},
    {"more than one", SET(sections[SAMPLE_SPARE].sh_type, SHT_SYMTAB)},
    {"no .ze_info", SET(sections[SAMPLE_ZE_INFO].sh_type, SHT_NULL), STRICTER},
    {"the limit is", SET(sections[SAMPLE_ZEROS].sh_size, UINT64_MAX), STRICTER},
    {"another GPU", SET(note.value, 0xC07)},
    {"names the target", SET(note.owner[0], 'X')},
    {"note overruns", SET(note.header.n_descsz, 0xFFFFFFFF), STRICTER},
    {"unresolved symbol table", SET(symbols[1].st_shndx, SHN_UNDEF)},
    {"relocation lies outside", SET(code_relocations[0].r_offset, 126)},
    {"names symbol 9", SET(data_relocation.r_info, ELF64_R_INFO(9, 1)), STRICTER},
    {"version 2.0", TEXT("'1.8'", "'2.0'")},
    {"line 9: execution_env expects a key that the driver knows, not has_wings", TEXT("has_dpas", "has_wings"), STRICTER},
    {"not group_tally", TEXT("group_count", "group_tally")},
    {"not many", TEXT("grf_count: 128", "grf_count: many")},
    {"grf_count of 100", TEXT("grf_count: 128", "grf_count: 100"), STRICTER},
    {"simd_size is 4", TEXT("simd_size: 16", "simd_size: 4")},
    {"outside the code", TEXT("load: 80", "load: 128"), STRICTER},
    {"has no code", TEXT("name: k", "name: j")},
    {"local_id is at offset 64", TEXT("offset: 0\n        size: 192", "offset: 64\n        size: 192")},
    {"1 to 3 channels", TEXT("size: 192", "size: 256")},
    {"cannot have size 10", TEXT("size: 12", "size: 10")},
    {"no source_offset", TEXT("        source_offset: 8\n", "")},
    {"no addrmode", TEXT("        addrmode: stateless\n", "")},
    {"bindless", TEXT("stateful", "bindless"), STRICTER},
    {"the limit is 4096", TEXT("offset: 64", "offset: 2147483647"), STRICTER},
    {"no pointer", TEXT("bti_value: 1\n        arg_index: 0", "bti_value: 1\n        arg_index: 1")},
    {"invalid type, usage", TEXT("private_space", "spill_fill_space")},
    {".ze_info line", TEXT("kernels:", "kernels: [[")},
};
/* clang-format on */

static bool on_intel_driver;

/* Debian 12's driver predates sections of zeros. */
static void init_for_driver(Sample *sample)
{
    sample_init(sample);
    if (on_intel_driver)
        sample->sections[SAMPLE_ZEROS].sh_type = SHT_NULL;
}

static void damage_sample(Sample *sample, const Damage *damage)
{
    memcpy((char *)sample + damage->offset, &damage->value, damage->bytes);
    if (!damage->from)
        return;
    const char *at = strstr(sample_ze_info, damage->from);
    ck_assert_ptr_nonnull(at);
    sample->sections[SAMPLE_ZE_INFO].sh_size =
        snprintf(sample->ze_info, sizeof sample->ze_info, "%.*s%s%s", (int)(at - sample_ze_info),
                 sample_ze_info, damage->to, at + strlen(damage->from));
}

static cl_int build(const void *binary, size_t bytes, char log[1024])
{
    TestDevice device = open_test_device(NULL);
    cl_int status;
    cl_program program = clCreateProgramWithBinary(device.context, 1, &device.id, &bytes,
                                                   (const unsigned char **)&binary, NULL, &status);
    log[0] = 0;
    if (program) {
        status = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
        clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, 1024, log, NULL);
        clReleaseProgram(program);
    }
    close_test_device(device);
    return status;
}

START_TEST(a_sound_binary_builds)
{
    Sample sample;
    char log[1024];
    init_for_driver(&sample);
    ck_assert_msg(build(&sample, sizeof sample, log) == CL_SUCCESS, "%s", log);
}
END_TEST

START_TEST(a_damaged_binary_is_refused_with_its_reason)
{
    const Damage *damage = &damages[_i];
    if (on_intel_driver && damage->stricter)
        return;
    Sample sample;
    char log[1024];
    init_for_driver(&sample);
    damage_sample(&sample, damage);
    cl_int status = build(&sample, sizeof sample, log);
    ck_assert_msg(on_intel_driver ? status != CL_SUCCESS
                                  : status == CL_INVALID_BINARY && strstr(log, damage->reason),
                  "expected '%s', got status %d and '%s'", damage->reason, status, log);
}
END_TEST

START_TEST(every_truncation_is_refused)
{
    Sample sample;
    sample_init(&sample);
    for (size_t bytes = 1; bytes < offsetof(Sample, ze_info) + strlen(sample_ze_info); bytes++) {
        uint8_t *part = memcpy(malloc(bytes), &sample, bytes);
        Zebin zebin;
        ZebinLog log;
        ck_assert(!zebin_load(&zebin, part, bytes, sim_product_find("xehpc"), &log) && log.text[0]);
        free(part);
    }
}
END_TEST

static Zebin load_sample(void)
{
    Sample sample;
    Zebin zebin;
    ZebinLog log;
    sample_init(&sample);
    ck_assert(zebin_load(&zebin, (const uint8_t *)&sample, sizeof sample, sim_product_find("xehpc"), &log));
    return zebin;
}

START_TEST(relocations_point_into_the_loaded_data)
{
    Zebin zebin = load_sample();
    uint32_t code[8];
    memcpy(code, zebin.kernels->info.code, sizeof code);
    ck_assert_uint_eq((uint64_t)code[7] << 32 | code[3], zebin.constants.address + 8);
    ck_assert_uint_eq(*(const uint64_t *)zebin.constants.address, zebin.constants.address + 12);
    ck_assert_uint_eq(zebin.globals.bytes, 40);
    zebin_free(&zebin);
}
END_TEST

static void build_payload(Payload *payload, uint32_t x, uint32_t y)
{
    Zebin zebin = load_sample();
    ck_assert_uint_eq(zebin.kernels->info.skip_local_id_load_offset, 64);
    ck_assert_uint_eq(zebin.kernels->private_bytes, 8 * 16);
    uint32_t value[] = {11, 22, 33};
    PayloadArgument arguments[] = {{.address = 0x500001010, .allocation = {0x500001000, 0x31}},
                                   {.value = value, .bytes = sizeof value},
                                   {.bytes = 40},
                                   {.bytes = 1000}};
    PayloadRange range = {3, {1, 2, 3}, {4, 5, 6}, {x, y, 3}};
    payload_build(payload, &zebin, zebin.kernels, arguments, &range, (SimAllocation){0x7000, 0x100});
    zebin_free(&zebin);
}

START_TEST(the_payload_has_every_argument_in_its_place)
{
    Payload payload;
    build_payload(&payload, 16, 2);
    uint32_t expected[24] = {1, 2, 3, 4, 5, 0, 0x1010, 5, 11, 33, 0, 64, [16] = 0x7000};
    ck_assert_uint_eq(payload.launch.cross_thread_bytes, sizeof expected);
    ck_assert_mem_eq(payload.launch.cross_thread_data, expected, sizeof expected);
    ck_assert_uint_eq(payload.launch.slm_bytes, 64 + 2048);
    ck_assert_uint_eq(payload.launch.surface_count, 2);
    ck_assert_mem_eq(payload.launch.surfaces, ((SimAllocation[]){{0, 0}, {0x500001010, 0x24}}), 32);
}
END_TEST

START_TEST(the_local_size_picks_the_entry)
{
    Payload payload;
    build_payload(&payload, 16, 2);
    ck_assert(payload.launch.hardware_local_ids);
    build_payload(&payload, 48, 1);
    ck_assert(!payload.launch.hardware_local_ids);
}
END_TEST

int main(int argc, char **argv)
{
    on_intel_driver = argc > 1 && !strcmp(argv[1], "--driver");
    TCase *tests = tcase_create("loader");
    tcase_add_test(tests, a_sound_binary_builds);
    tcase_add_loop_test(tests, a_damaged_binary_is_refused_with_its_reason, 0,
                        sizeof damages / sizeof *damages);
    tcase_add_test(tests, every_truncation_is_refused);
    tcase_add_test(tests, relocations_point_into_the_loaded_data);
    tcase_add_test(tests, the_payload_has_every_argument_in_its_place);
    tcase_add_test(tests, the_local_size_picks_the_entry);
    return run_test_case(tests);
}
