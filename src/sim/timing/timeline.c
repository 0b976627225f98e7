/* The simulated core's threads as Chrome trace events, which Perfetto opens. */
#include "sim/timing/model.h"

#include <errno.h>

static const char ENDING[] = "\n]}\n";

/* The file that this process is writing. Launches from any queue go to it, one after another. */
static struct {
    pthread_mutex_t lock;
    char path[4096];
    unsigned launches;
    double microseconds;
} timeline = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void write_text(FILE *file, const char *text)
{
    for (; *text; text++)
        fputc(*text == '"' || *text == '\\' || *text < ' ' || *text > '~' ? '?' : *text, file);
}

static void begin_span(FILE *file, const Model *model, const IssueEvent *event, const char *name,
                       const char *kind, double start, double cycles)
{
    double microseconds = 1e-3 / model->timed->parameters.clock_ghz;
    fprintf(file,
            ",\n{\"ph\":\"X\",\"pid\":%u,\"tid\":%u,\"ts\":%.4f,\"dur\":%.4f,\"cat\":\"%s\",\"name\":\"%s\"",
            timeline.launches, event->slot + 1U, timeline.microseconds + start * microseconds,
            larger(cycles * microseconds - 1e-4, 0), kind, name);
}

static void write_event(FILE *file, const Model *model, const IssueEvent *event)
{
    const Burst *burst = &model->timed->bursts[event->burst];
    const SimInstruction *instruction = &model->timed->kernel->instructions[burst->first];
    unsigned worst = 0;
    double waited = 0;
    for (unsigned cause = 0; cause < STALL_COUNT; cause++) {
        if (cause == STALL_CONFLICT)
            continue;
        waited += event->stalls[cause];
        worst = event->stalls[cause] > event->stalls[worst] ? cause : worst;
    }
    if (waited >= 4) {
        begin_span(file, model, event, stall_names[worst], "stall", event->start - waited, waited);
        fputc('}', file);
    }
    char text[256];
    sim_disassemble(instruction, text, sizeof text);
    begin_span(file, model, event, sim_opcode_name(instruction->opcode), resource_names[burst->pipe],
               event->start, event->end - event->start);
    fprintf(file,
            ",\"args\":{\"offset\":\"%05x\",\"instructions\":%u,\"sampled group\":%u,\"stands for\":%.4g,"
            "\"cycles to result\":%.0f,\"first\":\"",
            instruction->offset, burst->count, event->group, (double)event->weight,
            event->result - event->start);
    write_text(file, text);
    fputs("\"}}", file);
}

static void write_launch(FILE *file, const Model *model)
{
    enum { SHOWN_EUS = 2 }; /* the others look alike, and would make the file large */
    fprintf(file, "{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\",\"args\":{\"name\":\"",
            timeline.launches);
    write_text(file, model->timed->kernel->info.name);
    fprintf(file, ": %.2f us modelled\"}}", model_nanoseconds(model) / 1e3);
    uint32_t per_eu = model->setup.threads_per_eu;
    for (uint32_t slot = 0; slot < SHOWN_EUS * per_eu; slot++)
        fprintf(file,
                ",\n{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"thread_name\",\"args\":{\"name\":\"EU %u "
                "thread "
                "%u\"}}",
                timeline.launches, slot + 1, slot / per_eu, slot % per_eu);
    double end = 0;
    for (const IssueEvent *event = model->log.items; event < model->log.items + model->log.count; event++) {
        if (event->eu < SHOWN_EUS)
            write_event(file, model, event);
        end = larger(end, event->end);
    }
    timeline.microseconds += end * 1e-3 / model->timed->parameters.clock_ghz;
    fputs(ENDING, file);
}

bool write_timeline(const Model *model, const char *path)
{
    pthread_mutex_lock(&timeline.lock);
    FILE *file = strcmp(path, timeline.path) == 0 ? fopen(path, "r+") : NULL;
    if (file && fseek(file, -(long)strlen(ENDING), SEEK_END) == 0) {
        fputs(",\n", file);
    } else {
        file = file ? file : fopen(path, "w");
        snprintf(timeline.path, sizeof timeline.path, "%s", path);
        timeline.launches = 0;
        timeline.microseconds = 0;
        if (file)
            fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", file);
    }
    timeline.launches++;
    if (file)
        write_launch(file, model);
    bool failed = !file || ferror(file);
    failed |= file && fclose(file) != 0;
    int error = errno;
    pthread_mutex_unlock(&timeline.lock);
    return !failed || sim_report(model->report, model->timed->kernel, NULL, NULL, "trace",
                                 "cannot write '%s': %s", path, strerror(error));
}
