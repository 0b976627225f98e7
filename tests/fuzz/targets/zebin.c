/* A binary is refused with a reason, or else a payload can be built for each of its kernels. */
#include "fuzz/fuzz.h"
#include "sim/zebin/payload.h"
#include "sim_icd/sample.h"

const long fuzz_quick_runs = 40000;

void fuzz_seeds(AddSeed *add)
{
    Sample sample;
    sample_init(&sample);
    add(&sample, sizeof sample);
    sample.sections[SAMPLE_ZE_INFO].sh_size = snprintf(
        sample.ze_info, sizeof sample.ze_info, "%s",
        "{version: 1.20, kernels: [{name: k, user_attributes: {a: [1]}, execution_env: {grf_count: 256, "
        "simd_size: 32, barrier_count: 1, inline_data_payload_size: 32, required_work_group_size: [1, 2, "
        "3]}, "
        "payload_arguments: [{arg_type: const_base, offset: 0, size: 8, bti_value: 0}, {arg_type: "
        "buffer_size, "
        "arg_index: 1, offset: 8, size: 8}, {arg_type: printf_buffer}], per_thread_memory_buffers: [{type: "
        "scratch, size: 64, slot: 0}], per_thread_payload_arguments: [{arg_type: packed_local_ids, size: "
        "6}]}], "
        "kernels_misc_info: [{name: k, args_info: [{index: 0, name: x, type_name: 'int;4'}]}]}");
    add(&sample, sizeof sample);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static PayloadArgument arguments[ZEBIN_MAX_ARGUMENTS];
    static char value[12];
    Zebin zebin;
    ZebinLog log;
    if (!zebin_load(&zebin, data, size, sim_product_find("xehpc"), &log)) {
        fuzz_require(log.text[0], "a refusal has a reason");
        return 0;
    }
    for (const ZebinKernel *kernel = zebin.kernels; kernel < zebin.kernels + zebin.kernel_count; kernel++) {
        for (uint32_t i = 0; i < kernel->argument_count; i++)
            arguments[i] = (PayloadArgument){value, sizeof value, 4096, {4096, 64}};
        Payload payload;
        payload_build(&payload, &zebin, kernel, arguments, &(PayloadRange){1, {0}, {1, 1, 1}, {1, 1, 1}},
                      (SimAllocation){0});
        fuzz_require(payload.launch.cross_thread_bytes <= sizeof payload.cross_thread_data &&
                         payload_max_group_size(zebin.gpu, kernel) > 0,
                     "a loaded kernel can be launched");
    }
    zebin_free(&zebin);
    return 0;
}
