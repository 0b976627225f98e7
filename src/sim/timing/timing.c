/* sim_time: picks the work-groups that one core will run, simulates that core, and scales to the launch. */
#include "sim/timing/model.h"

#include <errno.h>
#include <locale.h>
#include <math.h>

enum {
    FIRST_SCOUTS = 10,
    MOST_WAVES = 4,
    WAVE_EVENTS = 120000,   /* a further wave is simulated while the total stays below this */
    THREAD_START_WORK = 200 /* what even an empty thread costs, in the units of ThreadTrace.work */
};

static uint32_t whole(double parameter, uint32_t most)
{
    return (uint32_t)smaller(larger(round(parameter), 1), most);
}

static uint64_t groups_of_busiest_core(const Model *model)
{
    return (model->groups + model->cores - 1) / model->cores;
}

/* The EUs of a fused pair have one thread controller, so a thread that runs alone leaves the other idle. */
static void arrange_eus(Model *model)
{
    const TimingParameters *parameters = &model->timed->parameters;
    const SimKernel *kernel = model->timed->kernel;
    CoreSetup *setup = &model->setup;
    uint32_t eus = whole(parameters->eus_per_core, MAX_EUS);
    bool fused = sim_is_fused(kernel, model->launch);
    setup->eus = kernel->gpu->has_fused_eus && !fused ? whole(eus * parameters->unfused_eu_share, eus) : eus;
    setup->idle_eus = eus - setup->eus;
    /* Intel's driver takes work-groups of one thread to pair with each other. */
    setup->fused_threads = fused && eus % 2 == 0 && setup->group_threads > 1 ? 2 : 1;
    setup->group_slots = setup->group_threads + setup->group_threads % setup->fused_threads;
}

static void find_occupancy(Model *model)
{
    const TimingParameters *parameters = &model->timed->parameters;
    CoreSetup *setup = &model->setup;
    model->cores = whole(parameters->cores, 1 << 16);
    setup->timed = model->timed;
    setup->group_threads = tracer_group_threads(model->tracer);
    arrange_eus(model);
    double by_registers = floor(parameters->grfs_per_eu / larger(model->timed->kernel->info.grf_count, 1));
    setup->threads_per_eu =
        whole(smaller(parameters->threads_per_eu, by_registers), MAX_CORE_THREADS / setup->eus);
    /* A group that is too large for a core shares neither SLM nor barriers. It runs here as if it fitted. */
    while (setup->eus * setup->threads_per_eu < setup->group_slots)
        setup->threads_per_eu++;

    double slm_bytes = model->launch->slm_bytes ? 1024 : 0;
    while (slm_bytes < model->launch->slm_bytes) /* it is handed out in these sizes */
        slm_bytes = slm_bytes < 16384   ? 2 * slm_bytes
                    : slm_bytes < 32768 ? slm_bytes + 8192
                    : slm_bytes < 65536 ? slm_bytes + 16384
                                        : slm_bytes + 32768;
    setup->slm_groups = whole(floor(parameters->slm_kib * 1024 / larger(slm_bytes, 1)), MAX_CORE_THREADS);
    setup->resident_groups =
        whole(setup->slm_groups, setup->eus * setup->threads_per_eu / setup->group_slots);
    setup->surroundings.l1_bytes =
        larger(parameters->l1_kib * 1024 - slm_bytes * setup->resident_groups, 4096);
    setup->surroundings.sharers = (double)model->groups / (double)groups_of_busiest_core(model);
}

/* How many consecutive groups go to one core, as Intel's driver sets it. */
static uint32_t dispatch_batch(const Model *model)
{
    const uint32_t *groups = model->launch->groups;
    uint32_t row = groups[0] > 1 ? groups[0] : groups[1];
    bool has_rows = row > 1 && row < model->groups;
    uint32_t batch = whole(model->timed->parameters.dispatch_batch, MAX_CORE_THREADS);
    while (batch > 1 && ((has_rows && row % batch) || model->groups / batch < model->cores ||
                         batch * model->setup.group_slots > model->setup.eus * model->setup.threads_per_eu))
        batch /= 2;
    return batch;
}

static int heaviest_first(const void *a, const void *b)
{
    const Scout *first = a, *second = b;
    if (first->work != second->work)
        return first->work > second->work ? -1 : 1;
    return (first->group > second->group) - (first->group < second->group);
}

/* The first group, the last, then others from all over, with every remainder alike: work often repeats with a
 * short period, such as the phases of a stride. */
static uint64_t scouted_group(const Model *model, uint32_t k)
{
    enum { PERIODS = MAX_SCOUTS / 2 };
    if (k < 2)
        return k * (model->groups - 1);
    uint64_t group = spread(k, model->groups);
    return model->groups < 8 * PERIODS ? group : (group - group % PERIODS + k % PERIODS) % model->groups;
}

static bool send_scouts(Model *model, uint32_t count)
{
    bool every_group = model->groups <= count;
    /* A second, larger party adds to the first, unless it now takes every group. */
    uint32_t sent = every_group && model->scout_count < model->groups ? 0 : model->scout_count;
    model->scout_count = every_group ? (uint32_t)model->groups : count;
    for (uint32_t i = sent; i < model->scout_count; i++) {
        if (!scout_group(model, every_group ? i : scouted_group(model, i), &model->scouts[i]))
            return false;
    }
    qsort(model->scouts, model->scout_count, sizeof *model->scouts, heaviest_first);
    return true;
}

static double total_scout_work(const Model *model)
{
    double work = 0;
    for (uint32_t i = 0; i < model->scout_count; i++)
        work += model->scouts[i].work + THREAD_START_WORK;
    return work;
}

/* Where the k-th batch of the sample starts. In the first wave, batches go round the cores in turn. Later
 * ones go wherever there is room, and are drawn from all over the launch, where the work is. */
static uint64_t batch_start(const Model *model, uint32_t k, uint32_t batch)
{
    uint64_t round = (uint64_t)model->cores * batch;
    bool one_wave = groups_of_busiest_core(model) <= model->setup.resident_groups;
    if (one_wave || (!groups_differ(model) && k * batch < model->setup.resident_groups)) {
        uint64_t start = groups_differ(model) ? model->scouts[0].group : spread(0, model->groups);
        return start / batch * batch + k * round;
    }
    if (!groups_differ(model))
        return spread(k, model->groups) / batch * batch;
    double work = (double)spread(k, 1 << 20) / (1 << 20) * total_scout_work(model);
    const Scout *scout = model->scouts;
    while (scout + 1 < model->scouts + model->scout_count && (work -= scout->work + THREAD_START_WORK) > 0)
        scout++;
    return (scout->group / batch + k / 4) * batch;
}

static bool trace_sample(Model *model)
{
    const CoreSetup *setup = &model->setup;
    uint64_t per_core = groups_of_busiest_core(model);
    uint32_t resident = setup->resident_groups;
    double wave_events = (double)model->scouts[0].events * setup->group_threads * resident;
    uint64_t waves = whole(floor(WAVE_EVENTS / wave_events), MOST_WAVES);
    waves = waves < MAX_SAMPLED_GROUPS / resident ? waves : MAX_SAMPLED_GROUPS / resident - 1;
    model->sampled_groups =
        (uint32_t)(per_core / resident <= waves ? per_core : waves * resident + per_core % resident);

    memcpy(model->trace.buffers, model->scout_trace.buffers, sizeof model->trace.buffers);
    model->trace.buffer_count = model->scout_trace.buffer_count;
    uint32_t batch = dispatch_batch(model);
    uint32_t budget = (uint32_t)larger(
        THREAD_EVENTS,
        smaller(WAVE_EVENTS / (double)(model->sampled_groups * setup->group_threads), 6 * THREAD_EVENTS));
    double work = 0;
    for (uint32_t i = 0; i < model->sampled_groups; i++) {
        uint64_t group = (batch_start(model, i / batch, batch) + i % batch) % model->groups;
        if (!trace_group(model->tracer, group, setup->group_threads, budget, &model->trace))
            return false;
        work += model->trace.threads.items[i * setup->group_threads].work + THREAD_START_WORK;
    }
    memcpy(model->scout_trace.buffers, model->trace.buffers, sizeof model->trace.buffers);
    model->scout_trace.buffer_count = model->trace.buffer_count;
    model->scale = (double)model->groups / model->sampled_groups;
    if (groups_differ(model))
        model->scale = total_scout_work(model) / model->scout_count * (double)model->groups / work;
    /* In a single wave, cores with little to do leave their bandwidth to the others. */
    if (groups_differ(model) && per_core <= resident)
        model->setup.surroundings.sharers = smaller(larger(model->scale, 1), model->cores);
    return true;
}

static double mean_end(const Model *model, uint32_t wave)
{
    uint32_t resident = model->setup.resident_groups;
    double sum = 0;
    for (uint32_t i = 0; i < resident; i++)
        sum += model->result.group_ends[wave * resident + i];
    return sum / resident;
}

/* The cycles that each further wave of groups adds. */
static double wave_period(const Model *model)
{
    const CoreResult *result = &model->result;
    uint32_t waves = model->sampled_groups / model->setup.resident_groups;
    double share = (double)model->setup.resident_groups / model->sampled_groups;
    double period = mean_end(model, 0);
    if (groups_differ(model)) /* they do not end in waves, but each holds its place for its lifetime */
        period = smaller(result->group_cycles / model->sampled_groups, result->cycles * share);
    else if (waves > 1)
        period = (mean_end(model, waves - 1) - period) / (waves - 1);
    for (unsigned i = 0; i < RESOURCE_COUNT; i++)
        period = larger(period, result->busy[i] * share);
    return period;
}

/* However light the others are, the launch lasts as long as its heaviest group would alone. */
static bool wait_for_heaviest_group(Model *model)
{
    CoreSetup alone = model->setup;
    CoreResult result;
    alone.surroundings.sharers = 1;
    trace_clear(&model->scout_trace);
    if (!trace_group(model->tracer, model->scouts[0].group, alone.group_threads, THREAD_EVENTS,
                     &model->scout_trace))
        return false;
    if (!run_core(&alone, &model->scout_trace, &result, NULL))
        return no_memory(model->report, model->timed->kernel);
    model->cycles = larger(model->cycles, result.cycles);
    return true;
}

/* Power limits the clock while the multipliers are busy. */
static void throttle(Model *model)
{
    const TimingParameters *parameters = &model->timed->parameters;
    double share = model->scale / model->cores / model->cycles;
    double dpas = model->result.multiplying[PIPE_SYSTOLIC] * share;
    double mad = model->result.multiplying[PIPE_FLOAT] * share;
    model->slowdown = parameters->dpas_throttle * dpas * dpas + parameters->mad_throttle * mad * mad;
}

static bool model_launch(Model *model, bool with_log)
{
    const TimingParameters *parameters = &model->timed->parameters;
    find_occupancy(model);
    if (!send_scouts(model, FIRST_SCOUTS) || (groups_differ(model) && !send_scouts(model, MAX_SCOUTS)) ||
        !trace_sample(model) || !find_regions(model))
        return false;
    find_channel_conflicts(model);
    if (!estimate_memory_traffic(model))
        return false;
    if (!run_core(&model->setup, &model->trace, &model->result, with_log ? &model->log : NULL))
        return no_memory(model->report, model->timed->kernel);

    uint64_t per_core = groups_of_busiest_core(model);
    model->cycles = model->result.cycles;
    if (per_core > model->sampled_groups)
        model->cycles +=
            wave_period(model) * (double)(per_core - model->sampled_groups) / model->setup.resident_groups;
    if (groups_differ(model) && per_core > model->setup.resident_groups)
        model->cycles *= model->scale * model->sampled_groups / (double)model->groups;
    if (groups_differ(model) && per_core > 1 && !wait_for_heaviest_group(model))
        return false;
    model->cycles =
        larger(model->cycles, model->memory_cost / parameters->memory_gb_per_s * parameters->clock_ghz);
    throttle(model);
    return true;
}

static bool write_explanations(const Model *model, const char *profile, const char *timeline)
{
    if (profile) {
        bool to_output = strcmp(profile, "1") == 0;
        FILE *file = to_output ? stdout : fopen(profile, "a");
        bool printed = file && print_profile(model, file);
        if (!file || (to_output ? fflush(file) : fclose(file)) != 0 || !printed)
            return sim_report(model->report, model->timed->kernel, NULL, NULL, "profile",
                              "cannot write '%s': %s", profile, strerror(errno));
    }
    return !timeline || write_timeline(model, timeline);
}

/* JSON needs a decimal point, whatever the host's locale. */
static bool explain(const Model *model, const char *profile, const char *timeline)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return no_memory(model->report, model->timed->kernel);
    locale_t hosts = uselocale(plain);
    bool written = write_explanations(model, profile, timeline);
    freelocale(uselocale(hosts));
    return written;
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value && strcmp(value, "0") != 0 ? value : NULL;
}

static bool time_launch(const TimedKernel *timed, const SimLaunch *launch, SimL3 *l3, double *nanoseconds,
                        SimReport *report)
{
    const char *profile = setting("XEJIT_SIM_PROFILE"), *timeline = setting("XEJIT_SIM_TRACE");
    Model *model = calloc(1, sizeof *model);
    if (!model)
        return no_memory(report, timed->kernel);
    model->timed = timed;
    model->launch = launch;
    model->l3 = l3;
    model->report = report;
    model->groups = (uint64_t)launch->groups[0] * launch->groups[1] * launch->groups[2];
    model->scout_trace.buffer_count = 1;
    bool ok = true;
    if (model->groups) {
        model->tracer = tracer_create(timed, launch, report);
        ok = model->tracer && model_launch(model, profile || timeline) && explain(model, profile, timeline);
    }
    *nanoseconds = model_nanoseconds(model);
    tracer_destroy(model->tracer);
    trace_free(&model->scout_trace);
    trace_free(&model->trace);
    free(model->log.items);
    free(model);
    return ok;
}

bool sim_time(SimKernel *kernel, const SimLaunch *launch, SimL3 *l3, double *nanoseconds, SimReport *report)
{
    TimingParameters parameters;
    if (!timing_parameters(kernel->info.hw, &parameters, report) || !sim_kernel_decode(kernel, report))
        return false;
    pthread_mutex_lock(&kernel->lock);
    if (!kernel->timing.state) {
        kernel->timing.state = timed_kernel_create(kernel, &parameters);
        kernel->timing.destroy = kernel->timing.state ? timed_kernel_destroy : NULL;
    }
    const TimedKernel *timed = kernel->timing.state;
    pthread_mutex_unlock(&kernel->lock);

    /* The kernel keeps the tables of its first launch. A sweep in one process gets its own. */
    TimedKernel *rescaled = NULL;
    if (timed && !same_parameters(&timed->parameters, &parameters))
        timed = rescaled = timed_kernel_create(kernel, &parameters);
    if (!timed)
        return no_memory(report, kernel);
    bool ok = time_launch(timed, launch, l3, nanoseconds, report);
    if (rescaled)
        timed_kernel_destroy(rescaled);
    return ok;
}
