/* What xejit-plan can be asked to do. */
#ifndef PLAN_COMMANDS_H
#define PLAN_COMMANDS_H

#include "lab.h"

typedef struct Options {
    const char *words; /* all that are not xejit-plan's own: a descriptor or a problem */
    const char *registry, *recipes, *timings, *only;
    double effort;     /* 0 for the recipes' own */
    int shard, shards; /* from 1; 0 without --shard */
    int problems, seed;
    int margin; /* in percent */
    bool overwrites, is_verbose;
} Options;

typedef void Command(Job *job, Lab *lab, const Options *options);

Command auto_search, merge_shards, search_descriptor, bench_descriptor, explain_problem, evaluate_selection,
    take_census;

/* The recipes that the options ask for, with their effort. */
Cookbook load_cookbook(Job *job, const Lab *lab, const Options *options);
bool is_wanted(const Recipe *recipe, const Options *options);
/* The first recipe for this descriptor's class and for its A's layout, as one with only that type. */
Recipe recipe_for(Job *job, const Cookbook *cookbook, const char *keys);

#endif
