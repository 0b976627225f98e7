/* The commands that search, and the files that they write. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "common/environment.h"
#include "ir/clock.h"
#include "planner/text_file.h"
#include "search.h"

static const char source_heading[] = "/* Written by xejit-plan: a registry, as C. */\n";

static const char *joined(Job *job, const char *first, const char *second)
{
    Text text = {.job = job};
    text_append(&text, "%s%s", first, second);
    return text.chars;
}

Cookbook load_cookbook(Job *job, const Lab *lab, const Options *options)
{
    const Target *target = lab->engine->target;
    char folder[PATH_MAX] = "";
    tool_path_from_program("../share/xejit/recipes/", folder, sizeof folder);
    const char *path = joined(job, joined(job, folder, target->name), ".recipes");
    if (access(path, F_OK) != 0)
        path = joined(job, folder, "xehpc.recipes");
    path = options->recipes ? options->recipes : path;
    Cookbook cookbook = parse_cookbook(job, read_text_file(job, path, false), path, target->hw);
    cookbook.effort = options->effort > 0 ? options->effort : cookbook.effort;
    for (int i = 0; i < cookbook.count; i++)
        if (is_wanted(&cookbook.recipes[i], options))
            return cookbook;
    job_fail(job, XEJIT_INVALID_ARGUMENT, "no recipe in %s has a name that holds '%s'", path, options->only);
}

bool is_wanted(const Recipe *recipe, const Options *options)
{
    return !options->only || strstr(recipe->name, options->only);
}

Recipe recipe_for(Job *job, const Cookbook *cookbook, const char *keys)
{
    Descriptor given;
    parse_descriptor(job, keys, &given);
    if (!given.src.type)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "the descriptor has no src: expected one such as src=axb:bf16");
    given.dst.type = given.dst.type ? given.dst.type : given.src.type;
    for (const Recipe *recipe = cookbook->recipes; recipe < cookbook->recipes + cookbook->count; recipe++) {
        for (int i = 0; i < recipe->type_count; i++) {
            const Arithmetic *type = recipe->types[i];
            bool has_layout = given.op != OPERATION_MATMUL ||
                              memcmp(&given.src.tag, &recipe->base.src.tag, sizeof(Tag)) == 0;
            if (!has_layout || class_of(recipe->base.op, recipe->base.prop, type->type, type->uses_tf32) !=
                                   class_of_plan(&given))
                continue;
            Recipe narrowed = *recipe;
            narrowed.types[0] = type;
            narrowed.type_count = narrowed.refined_types = 1;
            return narrowed;
        }
    }
    job_fail(job, XEJIT_INVALID_ARGUMENT, "no recipe has this descriptor's op, prop, type and src tag");
}

static Search start_search(Job *job, Lab *lab, const Cookbook *cookbook, double timings)
{
    Search search = {lab, measure_device(job, lab, cookbook), .effort = cookbook->effort};
    search.progress = (Progress){.total = timings, .start = milliseconds_now()};
    search.progress.last_shown = search.progress.start;
    return search;
}

void search_descriptor(Job *job, Lab *lab, const Options *options)
{
    Cookbook cookbook = load_cookbook(job, lab, options);
    Recipe recipe = recipe_for(job, &cookbook, options->words);
    Search search = start_search(job, lab, &cookbook, expected_timings(&recipe, cookbook.effort));
    search.fixed_keys = options->words;
    Registry found = {0};
    search_recipe(job, &search, &recipe, &found);
    /* The first is the recipe's fallback, which was not searched for. */
    if (found.count == 1)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "no descriptor of recipe %s works with these keys and beats its fallback", recipe.name);
    Text text = {.job = job};
    for (int i = 1; i < found.count; i++)
        print_plan(&text, &found.plans[i]);
    fputs(text.chars, stdout);
}

/* ---- The registry's files ---- */

static const char *registry_path(Job *job, const Options *options)
{
    if (!options->registry)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "name the registry to write, with --registry FILE or XEJIT_REGISTRY");
    return options->registry;
}

typedef struct Existing {
    const char *path;
    Hw hw;
    Registry registry;
} Existing;

static void read_existing(Job *job, void *context)
{
    Existing *existing = context;
    const char *text = read_text_file(job, existing->path, true),
               *source_path = joined(job, existing->path, ".c");
    if (text && *text)
        existing->registry = parse_registry(job, text, existing->path, existing->hw);
    const char *source = read_text_file(job, source_path, true);
    if (source && strncmp(source, source_heading, strlen(source_heading)) != 0)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s:1: xejit-plan did not write this file", source_path);
}

/* What the path holds now. A damaged or foreign file stops the command, unless it is to be overwritten. */
static Registry existing_registry(Job *job, const Lab *lab, const Options *options, const char *path)
{
    Existing existing = {path, .hw = lab->engine->target->hw};
    if (job_try(job, read_existing, &existing) != XEJIT_SUCCESS && !options->overwrites)
        job_fail(job, job->status, "%s; nothing was written (--overwrite replaces it)", job->reason);
    return existing.registry;
}

typedef struct SortedPlan {
    Plan plan;
    const char *text;
} SortedPlan;

static int by_class_then_text(const void *a, const void *b)
{
    const SortedPlan *first = a, *second = b;
    int classes = class_of_plan(&first->plan.desc) - class_of_plan(&second->plan.desc);
    return classes ? classes : strcmp(first->text, second->text);
}

/* In an order that does not depend on how the search was shared out. */
static const char *registry_text(Job *job, const Lab *lab, Registry *registry)
{
    SortedPlan *sorted = JOB_NEW(job, SortedPlan, registry->count + 1);
    for (int i = 0; i < registry->count; i++)
        sorted[i] = (SortedPlan){registry->plans[i], descriptor_text(job, &registry->plans[i].desc)};
    qsort(sorted, (size_t)registry->count, sizeof *sorted, by_class_then_text);
    for (int i = 0; i < registry->count; i++)
        registry->plans[i] = sorted[i].plan;
    Text text = {.job = job}, remarks = text;
    text_append(&remarks, "# Written by xejit-plan --auto-search, from %s times.\n",
                lab->device.is_simulator ? "modelled" : "measured");
    print_registry(&text, registry, remarks.chars);
    return text.chars;
}

/* A string for each line, since C promises no long ones. */
static const char *source_text(Job *job, const Target *target, const char *registry)
{
    Text source = {.job = job};
    text_append(&source, "%s/* clang-format off */\nconst char *const xejit_registry_%s[] = {\n",
                source_heading, target->name);
    for (size_t length; (length = strcspn(registry, "\n")); registry += length + 1)
        text_append(&source, "    \"%.*s\\n\",\n", (int)length, registry);
    text_append(&source, "    0};\n");
    return source.chars;
}

static void write_registry(Job *job, const Lab *lab, const char *path, Registry *registry)
{
    const char *text = registry_text(job, lab, registry);
    write_file_atomically(job, joined(job, path, ".c"), source_text(job, lab->engine->target, text));
    write_file_atomically(job, path, text);
    printf("wrote %d plans to %s and %s.c\n", registry->count, path, path);
}

static const char *shard_path(Job *job, const char *path, int shard, int shards)
{
    Text text = {.job = job};
    text_append(&text, "%s.shard-%d-of-%d", path, shard, shards);
    return text.chars;
}

/* Recipes are dealt out in order, each to the shard with the least work so far. */
static bool *recipes_of_shard(Job *job, const Cookbook *cookbook, const Options *options)
{
    bool *is_ours = JOB_NEW(job, bool, cookbook->count);
    int shards = max_int(options->shards, 1);
    double *loads = JOB_NEW(job, double, shards);
    for (int i = 0; i < cookbook->count; i++) {
        if (!is_wanted(&cookbook->recipes[i], options))
            continue;
        int lightest = 0;
        for (int shard = 0; shard < shards; shard++)
            lightest = loads[shard] < loads[lightest] ? shard : lightest;
        loads[lightest] += expected_timings(&cookbook->recipes[i], cookbook->effort);
        is_ours[i] = !options->shards || lightest + 1 == options->shard;
    }
    return is_ours;
}

static bool is_of_recipe(const Plan *plan, const Recipe *recipe)
{
    for (int i = 0; i < recipe->type_count; i++)
        if (class_of_plan(&plan->desc) ==
            class_of(recipe->base.op, recipe->base.prop, recipe->types[i]->type, recipe->types[i]->uses_tf32))
            return memcmp(&plan->desc.src.tag, &recipe->base.src.tag, sizeof(Tag)) == 0;
    return false;
}

/* With --only, the other recipes keep the plans that they have. */
static void keep_unwanted(Job *job, const Cookbook *cookbook, const Options *options, const Registry *old,
                          Registry *registry)
{
    for (int i = 0; i < old->count && options->only; i++) {
        bool is_replaced = false;
        for (int j = 0; j < cookbook->count; j++)
            is_replaced |= is_wanted(&cookbook->recipes[j], options) &&
                           is_of_recipe(&old->plans[i], &cookbook->recipes[j]);
        if (!is_replaced)
            add_plan(job, registry, &old->plans[i]);
    }
}

void auto_search(Job *job, Lab *lab, const Options *options)
{
    const char *path = registry_path(job, options);
    Cookbook cookbook = load_cookbook(job, lab, options);
    Registry old = existing_registry(job, lab, options, path);
    if (options->shards) {
        path = shard_path(job, path, options->shard, options->shards);
        existing_registry(job, lab, options, path);
    }
    const char *timings = options->timings ? options->timings : joined(job, path, ".timings");
    open_journal(job, &lab->journal, timings);
    if (lab->journal.count)
        fprintf(stderr, "resuming with the %d measurements in %s\n", lab->journal.count, timings);

    const bool *is_ours = recipes_of_shard(job, &cookbook, options);
    double total = 0;
    for (int i = 0; i < cookbook.count; i++)
        total += is_ours[i] ? expected_timings(&cookbook.recipes[i], cookbook.effort) : 0;
    Search search = start_search(job, lab, &cookbook, total);
    Registry registry = {.device = search.device};
    for (int i = 0; i < cookbook.count; i++)
        if (is_ours[i])
            search_recipe(job, &search, &cookbook.recipes[i], &registry);
    fprintf(stderr, "timed %d launches\n", lab->launches_timed);

    if (options->shards) {
        write_file_atomically(job, path, registry_text(job, lab, &registry));
        printf("wrote %d plans to %s\n", registry.count, path);
    } else {
        keep_unwanted(job, &cookbook, options, &old, &registry);
        write_registry(job, lab, path, &registry);
    }
    if (!options->timings)
        unlink(timings);
}

/* The N of the files PATH.shard-1-of-N. */
static int count_shards(Job *job, const char *path)
{
    Text pattern = {.job = job};
    for (const char *at = path; *at; at++)
        text_append(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    text_append(&pattern, ".shard-1-of-*[0-9]");
    glob_t found = {0};
    size_t count = glob(pattern.chars, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    long shards = count == 1 ? strtol(strrchr(found.gl_pathv[0], '-') + 1, NULL, 10) : 0;
    globfree(&found);
    if (shards < 1 || shards > INT_MAX)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "%zu files are named %s.shard-1-of-N: expected one, from --auto-search --shard 1/N", count,
                 path);
    return (int)shards;
}

void merge_shards(Job *job, Lab *lab, const Options *options)
{
    const char *path = registry_path(job, options);
    Registry old = existing_registry(job, lab, options, path), merged = {0};
    int shards = count_shards(job, path);
    for (int shard = 1; shard <= shards; shard++) {
        const char *name = shard_path(job, path, shard, shards);
        Registry part = parse_registry(job, read_text_file(job, name, false), name, lab->engine->target->hw);
        merged.device = shard == 1 ? part.device : merged.device;
        for (int i = 0; i < part.count; i++)
            add_plan(job, &merged, &part.plans[i]);
    }
    if (options->only) {
        Cookbook cookbook = load_cookbook(job, lab, options);
        keep_unwanted(job, &cookbook, options, &old, &merged);
    }
    write_registry(job, lab, path, &merged);
    for (int shard = 1; shard <= shards; shard++)
        unlink(shard_path(job, path, shard, shards));
}
