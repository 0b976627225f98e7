/* Connects the checks to the executor. Every thread's dependencies are checked. Unwritten registers and SLM
 * races, which cost something for each instruction, are checked in a sample of whole work-groups. */
#include "sim/exec/hooks.h"

#include "sim/check/code.h"
#include "sim/check/dependencies.h"
#include "sim/check/races.h"
#include "sim/check/unwritten.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLE_ONE_IN_LOG2 = 6 };

struct SimChecker {
    SimJudge judge;
    const SimCheckedCode *code;
    const SimGroup *group;
    SimDependencies dependencies;
    bool sampled;
    SimUnwritten *unwritten; /* by thread */
    uint8_t *unwritten_slm;
    SimRaces *races; /* NULL without SLM */
};

static SimJudge judge_launch(const SimKernel *kernel, SimCheckedCode *code, const SimLaunch *launch,
                             SimReport *report)
{
    return (SimJudge){.kernel = kernel,
                      .report = report,
                      .fails_up_to = launch->audit    ? SIM_SEVERITY_AUDIT
                                     : launch->strict ? SIM_SEVERITY_WORKAROUND
                                                      : SIM_SEVERITY_ERROR,
                      .warned = code ? code->warned : NULL};
}

bool sim_check_launch(SimKernel *kernel, const SimLaunch *launch, SimReport *report)
{
    SimCheckedCode *code = sim_checked_code(kernel);
    SimJudge judge = judge_launch(kernel, code, launch, report);
    if (!code)
        return sim_out_of_memory(&judge);
    if (code->slm_access && launch->slm_bytes == 0 && !kernel->info.has_slm_arguments)
        return sim_broken(&judge, SIM_RULE_DECLARED_SLM, code->slm_access,
                          "neither slm_size in .ze_info nor an argument gives the work-group any SLM");
    return sim_check_code(&judge, code);
}

SimChecker *sim_checker_create(SimKernel *kernel, SimGroup *group)
{
    SimCheckedCode *code = kernel->checks.state;
    SimChecker *checker = calloc(1, sizeof *checker);
    if (!checker)
        return NULL;
    checker->judge = judge_launch(kernel, code, group->launch, group->report);
    checker->code = code;
    checker->group = group;
    checker->dependencies.footprints = code->footprints;
    checker->unwritten = malloc(group->thread_count * sizeof *checker->unwritten);
    checker->unwritten_slm = malloc((size_t)group->slm_bytes + 1);
    checker->races = group->slm_bytes ? sim_races_create(group, code->slm_granule) : NULL;
    if (checker->unwritten && checker->unwritten_slm && (checker->races || !group->slm_bytes))
        return checker;
    sim_checker_destroy(checker);
    return NULL;
}

void sim_checker_destroy(SimChecker *checker)
{
    if (!checker)
        return;
    sim_dependencies_free(&checker->dependencies);
    free(checker->unwritten);
    free(checker->unwritten_slm);
    sim_races_destroy(checker->races);
    free(checker);
}

const uint8_t *sim_checker_watched(const SimChecker *checker)
{
    return checker->sampled ? checker->code->watched_in_sample : checker->code->watched;
}

/* The corners of the grid, where tensors end, and an even scattering of the rest. */
static bool is_sampled(const SimGroup *group)
{
    const uint32_t *size = group->launch->groups;
    bool corner = true;
    uint64_t number = 0;
    for (unsigned i = 3; i-- > 0;) {
        corner &= group->id[i] == 0 || group->id[i] == size[i] - 1;
        number = number * size[i] + group->id[i];
    }
    return corner || number * UINT64_C(0x9E3779B97F4A7C15) >> (64 - SAMPLE_ONE_IN_LOG2) == 0;
}

void sim_check_group_start(SimChecker *checker)
{
    const SimGroup *group = checker->group;
    sim_dependencies_start_group(&checker->dependencies);
    checker->sampled = group->launch->check_every_group || is_sampled(group);
    if (!checker->sampled)
        return;
    for (uint32_t i = 0; i < group->thread_count; i++)
        sim_unwritten_start(&checker->unwritten[i], group->kernel, &group->threads[i]);
    memset(checker->unwritten_slm, 0xFF, group->slm_bytes);
    if (checker->races)
        sim_races_start_group(checker->races);
}

static bool follow(SimChecker *checker, uint32_t index, const SimStep *step)
{
    const SimJudge *judge = &checker->judge;
    const SimInstruction *instruction = &judge->kernel->instructions[index];
    SimUnwritten *unwritten = &checker->unwritten[judge->thread->index];
    const SimFootprint *footprint = &checker->code->footprints[index];
    if (checker->races && !(sim_races_follow(checker->races, judge, instruction, footprint) &&
                            (!step || sim_races_step(checker->races, judge, step))))
        return false;
    if (step && instruction->form == SIM_FORM_SEND)
        return sim_unwritten_send(unwritten, checker->unwritten_slm, judge, step);
    return sim_unwritten_compute(unwritten, judge, instruction, footprint, step);
}

bool sim_check_run(SimChecker *checker, SimThread *thread, uint32_t first, uint32_t end)
{
    checker->judge.thread = thread;
    if (!sim_dependencies_run(&checker->dependencies, &checker->judge, (SimRun){.first = first, .end = end}))
        return false;
    for (uint32_t index = first; checker->sampled && index < end; index++)
        if (!follow(checker, index, NULL))
            return false;
    return true;
}

bool sim_check_pair_run(SimChecker *checker, SimThread *even, uint32_t first, uint32_t end)
{
    SimJudge *judge = &checker->judge;
    for (judge->thread = even; judge->thread <= even + 1; judge->thread++)
        if (!sim_dependencies_run(&checker->dependencies, judge, (SimRun){.first = first, .end = end}))
            return false;
    for (uint32_t index = first; checker->sampled && index < end; index++) {
        sim_unwritten_share_rows(&checker->unwritten[even->index], &judge->kernel->instructions[index],
                                 &checker->code->footprints[index]);
        for (judge->thread = even; judge->thread <= even + 1; judge->thread++)
            if (!follow(checker, index, NULL))
                return false;
    }
    return true;
}

bool sim_check_lone_dpas(SimChecker *checker, SimThread *thread)
{
    checker->judge.thread = thread;
    return sim_broken(&checker->judge, SIM_RULE_WA_LONE_DPAS,
                      &checker->judge.kernel->instructions[thread->next],
                      "no other thread of its fused pair is here: use an even number of threads that all "
                      "multiply, or set require_disable_eufusion");
}

bool sim_check_step(SimChecker *checker, SimThread *thread, const SimStep *step)
{
    const SimInstruction *instruction = step->instruction;
    const SimFootprint *footprint = &checker->code->footprints[step->index];
    checker->judge.thread = thread;
    SimRun run = {.first = step->index, .end = step->index + 1};
    if (!footprint->depends_on_step)
        return sim_dependencies_run(&checker->dependencies, &checker->judge, run) &&
               (!checker->sampled || follow(checker, step->index, step));

    if (instruction->form == SIM_FORM_SEND && instruction->send.descriptor_in_register && step->lanes &&
        !sim_check_message(&checker->judge, instruction, &step->message))
        return false;
    SimExtents extents[SIM_MAX_EXTENTS];
    unsigned count = sim_step_extents(checker->judge.kernel, step, extents);
    for (unsigned i = 0; i < count; i++) {
        run.extents = extents[i];
        run.continues = i > 0;
        if (!sim_dependencies_run(&checker->dependencies, &checker->judge, run))
            return false;
        if (checker->sampled && checker->races) {
            SimFootprint extended = *footprint;
            sim_footprint_extend(&extended, &extents[i]);
            if (!sim_races_follow(checker->races, &checker->judge, instruction, &extended))
                return false;
        }
    }
    return !checker->sampled || follow(checker, step->index, step);
}
