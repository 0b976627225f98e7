/* The commands that search. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "common/environment.h"
#include "ir/clock.h"
#include "planner/text_file.h"
#include "planner/text_file_io.h"
#include "registry_file.h"
#include "search.h"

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
    for (int i = 1; i < found.count; i++)
        puts(plan_line(job, &found.plans[i]));
}

/* ---- Searching every recipe ---- */

static const char *registry_path(Job *job, const Options *options)
{
    if (!options->registry)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "name the registry to write, with --registry FILE or XEJIT_REGISTRY");
    return options->registry;
}

static RegistryFile registry_file(const Lab *lab, const Options *options, const char *path)
{
    return (RegistryFile){path, lab->engine->target->hw, lab->device.is_simulator, options->overwrites};
}

static const char *shard_path(Job *job, const char *path, int shard, int shards)
{
    Text text = {.job = job};
    text_append(&text, "%s.shard-%d-of-%d", path, shard, shards);
    return text.chars;
}

static bool give_same_kind(const Recipe *first, const Recipe *second)
{
    const Descriptor *a = &first->base, *b = &second->base;
    for (int i = 0; i < first->type_count; i++)
        for (int j = 0; j < second->type_count; j++)
            if (class_of(a->op, a->prop, first->types[i]->type, first->types[i]->uses_tf32) ==
                class_of(b->op, b->prop, second->types[j]->type, second->types[j]->uses_tf32))
                return memcmp(&a->src.tag, &b->src.tag, sizeof(Tag)) == 0;
    return false;
}

/* A registry does not say which recipe gave a plan, so recipes whose plans are alike are searched together.
 */
static const bool *recipes_to_search(Job *job, const Cookbook *cookbook, const Options *options)
{
    bool *is_searched = JOB_NEW(job, bool, cookbook->count);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int i = 0; i < cookbook->count; i++) {
            bool is_needed = is_wanted(&cookbook->recipes[i], options);
            for (int j = 0; j < cookbook->count; j++)
                is_needed |= is_searched[j] && give_same_kind(&cookbook->recipes[i], &cookbook->recipes[j]);
            has_grown |= is_needed && !is_searched[i];
            is_searched[i] |= is_needed;
        }
    }
    return is_searched;
}

/* Recipes are dealt out in order, each to the shard with the least work so far. */
static bool *recipes_of_shard(Job *job, const Cookbook *cookbook, const Options *options)
{
    const bool *is_searched = recipes_to_search(job, cookbook, options);
    bool *is_ours = JOB_NEW(job, bool, cookbook->count);
    int shards = max_int(options->shards, 1);
    double *loads = JOB_NEW(job, double, shards);
    for (int i = 0; i < cookbook->count; i++) {
        if (!is_searched[i])
            continue;
        int lightest = 0;
        for (int shard = 0; shard < shards; shard++)
            lightest = loads[shard] < loads[lightest] ? shard : lightest;
        loads[lightest] += expected_timings(&cookbook->recipes[i], cookbook->effort);
        is_ours[i] = !options->shards || lightest + 1 == options->shard;
    }
    return is_ours;
}

void auto_search(Job *job, Lab *lab, const Options *options)
{
    const char *path = registry_path(job, options);
    Cookbook cookbook = load_cookbook(job, lab, options);
    RegistryFile file = registry_file(lab, options, path);
    check_registry_file(job, &file);
    if (options->shards) {
        file.path = path = shard_path(job, path, options->shard, options->shards);
        check_registry_file(job, &file);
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

    (options->shards ? write_shard : update_registry_file)(job, &file, &registry);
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
    RegistryFile file = registry_file(lab, options, path);
    Registry merged = {0};
    int shards = count_shards(job, path);
    for (int shard = 1; shard <= shards; shard++) {
        const char *name = shard_path(job, path, shard, shards);
        Registry part = parse_registry(job, read_text_file(job, name, false), name, lab->engine->target->hw);
        merged.device = shard == 1 ? part.device : merged.device;
        for (int i = 0; i < part.count; i++)
            add_plan(job, &merged, &part.plans[i]);
    }
    update_registry_file(job, &file, &merged);
    for (int shard = 1; shard <= shards; shard++)
        unlink(shard_path(job, path, shard, shards));
}
