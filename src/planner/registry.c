#include "planner/registry.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 16 << 20 };

static const char header[] = "xejit-registry ";

typedef struct Line {
    Registry *registry;
    char *text;
    bool has_header;
} Line;

static void parse_line(Job *job, void *context)
{
    Line *line = context;
    char *text = line->text + strspn(line->text, " \t\r");
    text[strcspn(text, "#")] = '\0';
    if (!*text)
        return;
    if (!line->has_header) {
        if (strncmp(text, header, strlen(header)) != 0)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "not a registry: expected '%s%d'", header, FORMAT_VERSION);
        long version = strtol(text + strlen(header), NULL, 10);
        if (version != FORMAT_VERSION)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "format version %ld, and this xejit reads %d", version,
                     FORMAT_VERSION);
        line->has_header = true;
        return;
    }
    Registry *registry = line->registry;
    if (registry->count == registry->capacity)
        registry->plans = job_grow(job, registry->plans, sizeof(Plan), &registry->capacity);
    Plan *plan = &registry->plans[registry->count++];
    parse_descriptor(job, text, &plan->desc);
    plan->tiling = tiling_of(job, &plan->desc);
    plan->model = estimate_model(&plan->desc, &plan->tiling);
}

Registry parse_registry(Job *job, const char *text, const char *name)
{
    Registry registry = {0};
    Line line = {.registry = &registry};
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *rest = memcpy(job_alloc(job, strlen(text) + 1), text, strlen(text) + 1);
    for (int number = 1; rest; number++) {
        line.text = strsep(&rest, "\n");
        if (job_try(job, parse_line, &line) != XEJIT_SUCCESS)
            job_fail(job, job->status, "%s:%d: %s", name, number, job->reason);
    }
    if (!line.has_header)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s is empty: expected a registry", name);
    return registry;
}

Registry load_registry(Job *job, Hw hw)
{
    const char *path = getenv("XEJIT_REGISTRY");
    if (!path || !*path)
        return parse_registry(job, builtin_registry(hw), "the built-in registry");
    char *text = job_alloc(job, MAX_FILE_BYTES + 1);
    FILE *file = fopen(path, "rb");
    size_t length = file ? fread(text, 1, MAX_FILE_BYTES, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        job_fail(job, XEJIT_FILE_ERROR, "cannot read XEJIT_REGISTRY, %s: %s", path, strerror(error));
    if (length == MAX_FILE_BYTES || strlen(text) != length)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s is not a registry: expected a text file under 16 MiB",
                 path);
    return parse_registry(job, text, path);
}

const char *builtin_registry(Hw hw)
{
    static const char xehpc[] = {
#include "registry/xehpc.inc"
        0};
    static const char *const texts[HW_COUNT] = {[HW_XEHPC] = xehpc};
    return texts[hw];
}
