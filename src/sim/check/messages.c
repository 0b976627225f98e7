/* What a message's descriptor may ask for. The executor checks addresses and 2D payloads as it meets them. */
#include "sim/check/code.h"

enum { MAX_DATA_REGISTERS = 8, SMALL_GRF_COUNT = 128 };

static bool check_caching(const SimJudge *judge, const SimInstruction *instruction, const SimMessage *message)
{
    SIM_REQUIRE(message->unit != SIM_UNIT_SLM ||
                    (message->l1 == SIM_CACHE_DEFAULT && message->l3 == SIM_CACHE_DEFAULT),
                SLM_CACHING, "SLM takes only the default caching");
    SIM_REQUIRE(message->kind != SIM_MESSAGE_ATOMIC || message->l1 == SIM_CACHE_DEFAULT ||
                    message->l1 == SIM_CACHE_UNCACHED,
                ATOMIC_CACHING, "an atomic must bypass L1");
    return true;
}

static bool check_shape(const SimJudge *judge, const SimInstruction *instruction, const SimMessage *message)
{
    const SimGpu *gpu = judge->kernel->gpu;
    unsigned lanes = instruction->exec_size, vector = message->vector;
    SIM_REQUIRE(message->element_bytes >= 4 || (vector == 1 && !message->transposed), MESSAGE_SHAPE,
                "vectors and blocks hold only d32 and d64");
    SIM_REQUIRE(message->register_bytes >= 4, MESSAGE_SHAPE,
                "a byte or a word takes a dword in each lane: use d8u32 or d16u32");
    SIM_REQUIRE(message->kind != SIM_MESSAGE_ATOMIC || (vector == 1 && !message->transposed), MESSAGE_SHAPE,
                "an atomic works on one element in each lane");
    if (message->transposed) {
        SIM_REQUIRE(lanes == 1 || message->legacy, MESSAGE_SHAPE,
                    "a block message has an execution size of 1");
        return true;
    }
    SIM_REQUIRE(lanes <= 2U * gpu->native_simd && vector <= 8, MESSAGE_SHAPE,
                "a scattered message has at most %u lanes of 8 elements", 2U * gpu->native_simd);
    unsigned registers = vector * ((lanes * message->register_bytes + gpu->grf_bytes - 1) / gpu->grf_bytes);
    SIM_REQUIRE(registers <= MAX_DATA_REGISTERS, MESSAGE_SHAPE, "moves %u registers, where %u is the most",
                registers, MAX_DATA_REGISTERS);
    return true;
}

static bool check_end_of_thread(const SimJudge *judge, const SimInstruction *instruction)
{
    uint32_t top = sim_checked_gpu(instruction->hw)->end_payload_registers,
             count = judge->kernel->info.grf_count;
    uint32_t end = instruction->src[0].reg + top;
    if (top && end < count &&
        !sim_broken(judge, end < SMALL_GRF_COUNT ? SIM_RULE_END_OF_THREAD : SIM_RULE_LARGE_GRF_END,
                    instruction,
                    "the payload must lie in r%u to r%u, as the next thread's can overwrite the others",
                    count - top, count - 1))
        return false;
    SIM_REQUIRE(instruction->no_mask, END_OF_THREAD, "the end of a thread must be NoMask (W)");
    return true;
}

bool sim_check_message(const SimJudge *judge, const SimInstruction *instruction, const SimMessage *message)
{
    if (instruction->end_of_thread && !check_end_of_thread(judge, instruction))
        return false;
    switch (message->kind) {
    case SIM_MESSAGE_LOAD:
    case SIM_MESSAGE_STORE:
    case SIM_MESSAGE_ATOMIC:
        return check_shape(judge, instruction, message) && check_caching(judge, instruction, message);
    default: return true;
    }
}
