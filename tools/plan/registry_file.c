#include "registry_file.h"

#include <stdlib.h>

#include "lab.h"
#include "planner/text_file.h"
#include "planner/text_file_io.h"

static const char source_heading[] = "/* Written by xejit-plan: a registry, as C. */\n";

/* ---- The text ---- */

typedef struct SortedPlan {
    const Plan *plan;
    const char *text; /* of its descriptor */
    bool is_placed;
} SortedPlan;

/* This order does not depend on how the search was shared out. */
static int by_class_then_text(const void *a, const void *b)
{
    const SortedPlan *first = a, *second = b;
    int classes = class_of_plan(&first->plan->desc) - class_of_plan(&second->plan->desc);
    return classes ? classes : strcmp(first->text, second->text);
}

static SortedPlan sortable(Job *job, const Plan *plan)
{
    return (SortedPlan){plan, descriptor_text(job, &plan->desc), false};
}

static bool has_kind(const Registry *registry, const Descriptor *desc)
{
    for (int i = 0; i < registry->count; i++) {
        const Descriptor *other = &registry->plans[i].desc;
        if (class_of_plan(other) == class_of_plan(desc) &&
            memcmp(&other->src.tag, &desc->src.tag, sizeof(Tag)) == 0)
            return true;
    }
    return false;
}

/* The device's line carries the remark that says where the times came from. */
static void revise_device(Job *job, const RegistryFile *file, Lines *lines, const DeviceModel *device)
{
    static const char start[] = "# Written by xejit-plan --auto-search, from ";
    const char *origin = file->is_modelled ? "modelled" : "measured", *entry = device_line(job, device);
    int index = 1;
    while (index < lines->count && !is_device_line(lines->items[index].entry))
        index++;
    if (index == lines->count)
        insert_line(job, lines, index = 1, entry);
    Line *line = &lines->items[index];
    line->entry = entry;
    const char *remark = strstr(line->before, start);
    Text before = {.job = job};
    if (remark) {
        const char *old_origin = remark + strlen(start);
        text_append(&before, "%.*s%s%s", (int)(old_origin - line->before), line->before, origin,
                    old_origin + strcspn(old_origin, " \r\n"));
    } else {
        text_append(&before, "%s%s times.%s%s", start, origin, line->after + strcspn(line->after, "\r\n"),
                    line->before);
    }
    line->before = before.chars;
}

/* A plan that was found again keeps its line, and so its comments. Returns the plans that remain, in order.
 */
static SortedPlan *replace_old_plans(Job *job, Lines *lines, const Registry *old, const Registry *found,
                                     SortedPlan *sorted)
{
    SortedPlan *remaining = JOB_NEW(job, SortedPlan, old->count + 1), *next = remaining;
    const Plan *plan = old->plans;
    for (int index = 1; index < lines->count - 1; index++) {
        if (is_device_line(lines->items[index].entry))
            continue;
        *next = sortable(job, plan++);
        SortedPlan *again = sorted;
        while (again < sorted + found->count && (again->is_placed || strcmp(again->text, next->text) != 0))
            again++;
        if (again < sorted + found->count) {
            lines->items[index].entry = plan_line(job, again->plan);
            again->is_placed = true;
        } else if (has_kind(found, &next->plan->desc)) {
            remove_line(job, lines, index--);
            continue;
        }
        next++;
    }
    return remaining;
}

const char *revised_registry(Job *job, const RegistryFile *file, const char *text, const Registry *found)
{
    SortedPlan *sorted = JOB_NEW(job, SortedPlan, found->count + 1);
    for (int i = 0; i < found->count; i++)
        sorted[i] = sortable(job, &found->plans[i]);
    qsort(sorted, (size_t)found->count, sizeof *sorted, by_class_then_text);

    Registry old = parse_registry(job, text, file->path, file->hw);
    Lines lines = split_lines(job, text);
    revise_device(job, file, &lines, &found->device);
    const SortedPlan *remaining = replace_old_plans(job, &lines, &old, found, sorted);
    int index = 1;
    for (const SortedPlan *added = sorted; added < sorted + found->count; added++) {
        if (added->is_placed)
            continue;
        for (; index < lines.count - 1; index++) {
            if (is_device_line(lines.items[index].entry))
                continue;
            if (by_class_then_text(remaining, added) > 0)
                break;
            remaining++;
        }
        insert_line(job, &lines, index++, plan_line(job, added->plan));
    }
    return join_lines(job, &lines);
}

/* A string for each line, since C promises no long ones. Comments may hold anything, and are left out. */
static const char *source_text(Job *job, Hw hw, const char *registry)
{
    Text source = {.job = job};
    text_append(&source, "%s/* clang-format off */\nconst char *const xejit_registry_%s[] = {\n",
                source_heading, target_of(hw)->name);
    Lines lines = split_lines(job, registry);
    for (int i = 0; i < lines.count; i++)
        text_append(&source, "    \"%s\\n\",\n", lines.items[i].entry);
    text_append(&source, "    0};\n");
    return source.chars;
}

/* ---- The files ---- */

typedef struct Update {
    const RegistryFile *file;
    const Registry *found;
    const char *text;
} Update;

static const char *source_path(Job *job, const RegistryFile *file)
{
    Text path = {.job = job};
    text_append(&path, "%s.c", file->path);
    return path.chars;
}

static void read_if_sound(Job *job, void *context)
{
    Update *update = context;
    const RegistryFile *file = update->file;
    const char *text = read_text_file(job, file->path, true);
    if (text && *text) {
        parse_registry(job, text, file->path, file->hw);
        update->text = text;
    }
    const char *path = source_path(job, file), *source = read_text_file(job, path, true);
    if (source && *source && strncmp(source, source_heading, strlen(source_heading)) != 0)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s:1: xejit-plan did not write this file", path);
}

static const char *existing_text(Job *job, const RegistryFile *file)
{
    Update update = {file, .text = empty_registry(job)};
    if (job_try(job, read_if_sound, &update) != XEJIT_SUCCESS && !file->overwrites)
        job_fail(job, job->status, "%s; nothing was written (--overwrite replaces it)", job->reason);
    return update.text;
}

void check_registry_file(Job *job, const RegistryFile *file)
{
    existing_text(job, file);
}

static const char *add_found(Job *job, const char *real_path, void *context)
{
    Update *update = context;
    const RegistryFile *file = update->file;
    (void)real_path;
    update->text = revised_registry(job, file, existing_text(job, file), update->found);
    replace_file(job, source_path(job, file), source_text(job, file->hw, update->text));
    return update->text;
}

void update_registry_file(Job *job, const RegistryFile *file, const Registry *found)
{
    Update update = {file, found, NULL};
    revise_file(job, file->path, add_found, &update);
    printf("wrote %d plans to %s and %s.c\n", parse_registry(job, update.text, file->path, file->hw).count,
           file->path, file->path);
}

void write_shard(Job *job, const RegistryFile *file, const Registry *found)
{
    replace_file(job, file->path, revised_registry(job, file, empty_registry(job), found));
    printf("wrote %d plans to %s\n", found->count, file->path);
}
