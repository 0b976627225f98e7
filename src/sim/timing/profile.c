/* A launch's modelled time, explained: what bounds it, and where its threads wait. */
#include "sim/timing/model.h"

const char *const stall_names[STALL_COUNT] = {
#define X(name, spelling) spelling,
    STALL_CAUSES(X)
#undef X
};

const char *const resource_names[RESOURCE_COUNT] = {
    [PIPE_INT] = "int",        [PIPE_FLOAT] = "float",
    [PIPE_LONG] = "long",      [PIPE_MATH] = "math",
    [PIPE_SYSTOLIC] = "dpas",  [PIPE_SEND] = "send",
    [PIPE_CONTROL] = "branch", [RESOURCE_WRITEBACK] = "writeback",
    [RESOURCE_L1] = "L1",      [RESOURCE_SLM] = "SLM",
    [RESOURCE_L3] = "L3",      [RESOURCE_DRAM] = "memory"};

/* For the mean thread. */
typedef struct BurstTotals {
    double runs, cycles, stalls[STALL_COUNT];
} BurstTotals;

static void add_event(BurstTotals *totals, const IssueEvent *event, double share)
{
    double weight = event->weight * share;
    totals->runs += weight;
    totals->cycles += weight * (event->end - event->start);
    for (unsigned cause = 0; cause < STALL_COUNT; cause++) {
        totals->stalls[cause] += weight * event->stalls[cause];
        totals->cycles += cause == STALL_CONFLICT ? 0 : weight * event->stalls[cause];
    }
}

static void print_shape(const Model *model, FILE *file)
{
    const CoreSetup *setup = &model->setup;
    const SimKernel *kernel = model->timed->kernel;
    fprintf(file, "profile of %s on %s: %.2f us modelled, of which %.2f to launch\n", kernel->info.name,
            kernel->gpu->name, model_nanoseconds(model) / 1e3, model->timed->parameters.launch_ns / 1e3);
    fprintf(file, "  %llu work-groups of %u threads, %u to a core at once: %.2f waves; %u simulated\n",
            (unsigned long long)model->groups, setup->group_threads, setup->resident_groups,
            (double)model->groups / model->cores / setup->resident_groups, model->sampled_groups);
    if (setup->idle_eus)
        fprintf(file, "  fusion is off, so %u EUs of each core are idle\n", setup->idle_eus);
}

static void print_roofline(const Model *model, const BurstTotals *totals, FILE *file)
{
    const TimedKernel *timed = model->timed;
    const TimingParameters *parameters = &timed->parameters;
    double nanoseconds = model_nanoseconds(model), cycles = nanoseconds * parameters->clock_ghz;
    double threads = model->scale * model->trace.threads.count;
    double operations = 0, peak_cycles[PIPE_COUNT] = {0}, compute_share = 0;
    for (uint32_t i = 0; i < timed->burst_count; i++) {
        const Burst *burst = &timed->bursts[i];
        operations += threads * totals[i].runs * burst->operations;
        peak_cycles[burst->pipe] += threads * totals[i].runs * burst->multiplying;
    }
    for (unsigned pipe = 0; pipe < PIPE_COUNT; pipe++)
        compute_share = larger(compute_share, peak_cycles[pipe] / model->cores /
                                                  (model->setup.eus + model->setup.idle_eus) / cycles);
    double memory_share = model->memory_bytes / nanoseconds / parameters->memory_gb_per_s;
    fprintf(file,
            "  roofline share %.0f%%: %.2f TFLOP/s issued (%.0f%% of peak), memory %.0f GB/s (%.0f%%)\n",
            100 * larger(compute_share, memory_share), operations / nanoseconds / 1e3, 100 * compute_share,
            model->memory_bytes / nanoseconds, 100 * memory_share);
    fprintf(file, "  L3 %.0f GB/s; %.0f%% of loaded lines hit L1\n",
            model->result.l3_bytes * model->scale / nanoseconds, 100 * model->result.l1_hit_rate);
    if (model->slowdown >= 0.005)
        fprintf(file, "  power limits the clock to %.0f%%\n", 100 / (1 + model->slowdown));
    fprintf(file, "  pipe use on the busiest core:");
    double repeats = model->scale / model->setup.surroundings.sharers;
    for (unsigned i = 0; i < RESOURCE_COUNT; i++)
        if (model->result.busy[i] > 0)
            fprintf(file, " %s %.0f%%", resource_names[i],
                    100 * model->result.busy[i] * repeats / model->cycles);
    fputc('\n', file);
}

static void print_causes(const BurstTotals *totals, double scale, const char *format, FILE *file)
{
    bool printed[STALL_COUNT] = {false};
    for (;;) {
        unsigned worst = STALL_COUNT;
        for (unsigned cause = 0; cause < STALL_COUNT; cause++)
            if (!printed[cause] && totals->stalls[cause] * scale >= 0.5 &&
                (worst == STALL_COUNT || totals->stalls[cause] > totals->stalls[worst]))
                worst = cause;
        if (worst == STALL_COUNT)
            break;
        printed[worst] = true;
        fprintf(file, format, stall_names[worst], totals->stalls[worst] * scale);
    }
}

static void print_part(const Model *model, const BurstTotals *totals, uint32_t first, uint32_t last,
                       double thread_cycles, const char *name, FILE *file)
{
    const TimedKernel *timed = model->timed;
    BurstTotals sum = {0};
    uint32_t executed = 0;
    for (uint32_t i = timed->burst_at[first]; i <= timed->burst_at[last]; i++) {
        sum.cycles += totals[i].cycles;
        if (totals[i].runs > 0) {
            executed += timed->bursts[i].count;
            sum.runs += totals[i].runs * timed->bursts[i].count;
        }
        for (unsigned cause = 0; cause < STALL_COUNT; cause++)
            sum.stalls[cause] += totals[i].stalls[cause];
    }
    if (sum.cycles == 0)
        return;
    fprintf(file, "  %-8s %05x-%05x %5u instructions x %-7.4g %9.0f cycles %3.0f%%  stalls:", name,
            timed->kernel->instructions[first].offset, timed->kernel->instructions[last].offset, executed,
            sum.runs / executed, sum.cycles, 100 * sum.cycles / thread_cycles);
    print_causes(&sum, 100 / sum.cycles, " %s %.0f%%", file);
    fputc('\n', file);
}

static void print_parts(const Model *model, const BurstTotals *totals, double thread_cycles, FILE *file)
{
    const Slice *slice = &model->timed->slice;
    uint32_t next = 0, count = model->timed->kernel->instruction_count;
    fprintf(file, "the mean thread lives %.0f cycles:\n", thread_cycles);
    for (const Loop *loop = slice->loops; loop < slice->loops + slice->loop_count; loop++) {
        if (loop->head > next)
            print_part(model, totals, next, loop->head - 1, thread_cycles, "straight", file);
        print_part(model, totals, loop->head, loop->tail, thread_cycles,
                   loop->head < next ? " inner" : "loop", file);
        next = loop->tail + 1 > next ? loop->tail + 1 : next;
    }
    if (next < count)
        print_part(model, totals, next, count - 1, thread_cycles, "straight", file);
}

static void print_listing(const Model *model, const BurstTotals *totals, double thread_cycles, FILE *file)
{
    const TimedKernel *timed = model->timed;
    fprintf(file, "offset     runs  cycles  share  instruction  // stall cycles in each run, by cause\n");
    for (uint32_t index = 0; index < timed->kernel->instruction_count; index++) {
        const SimInstruction *instruction = &timed->kernel->instructions[index];
        const BurstTotals *burst = &totals[timed->burst_at[index]];
        if (burst->runs == 0)
            continue;
        char text[256];
        sim_disassemble(instruction, text, sizeof text);
        if (timed->bursts[timed->burst_at[index]].first != index) {
            fprintf(file, " %05x %8s %7s %6s  %s\n", instruction->offset, "|", "", "", text);
            continue;
        }
        fprintf(file, " %05x %8.4g %7.1f %5.1f%%  %s", instruction->offset, burst->runs,
                burst->cycles / burst->runs, 100 * burst->cycles / thread_cycles, text);
        bool stalls = false;
        for (unsigned cause = 0; cause < STALL_COUNT; cause++)
            stalls |= burst->stalls[cause] / burst->runs >= 0.5;
        fputs(stalls ? "  //" : "", file);
        print_causes(burst, 1 / burst->runs, " %s %.0f", file);
        fputc('\n', file);
    }
}

bool print_profile(const Model *model, FILE *file)
{
    BurstTotals *totals = calloc(model->timed->burst_count, sizeof *totals);
    if (!totals)
        return false;
    BurstTotals thread = {0};
    for (const IssueEvent *event = model->log.items; event < model->log.items + model->log.count; event++) {
        add_event(&totals[event->burst], event, 1.0 / model->trace.threads.count);
        add_event(&thread, event, 1.0 / model->trace.threads.count);
    }
    print_shape(model, file);
    print_roofline(model, totals, file);
    print_parts(model, totals, thread.cycles, file);
    print_listing(model, totals, thread.cycles, file);
    free(totals);
    return true;
}
