/* What to search: the recipes of a file such as registry/xehpc.recipes. docs/registry.md describes it. */
#ifndef PLAN_RECIPE_H
#define PLAN_RECIPE_H

#include "pattern.h"
#include "planner/registry.h"

/* A kind of multiplication. */
typedef struct Arithmetic {
    const char *name, *bench_options;
    xejit_type type;
    bool uses_tf32;
} Arithmetic;

enum { MAX_RECIPE_TYPES = 4 };

typedef struct Recipe {
    const char *name;
    Descriptor base;
    /* The first is searched in full, and the others start from its finalists. Those past `refined_types` keep
     * its descriptors as they are. */
    const Arithmetic *types[MAX_RECIPE_TYPES];
    int type_count, refined_types;
    int keep;
    const char *always;
    Strings tries, variations; /* keys to lay over a descriptor */
    Strings problems;          /* patterns, each as often as its weight says */
    Strings checks;
} Recipe;

typedef struct Cookbook {
    Recipe *recipes;
    int count, capacity;
    double effort;
    /* To time the maps: problems that the first recipe's first descriptor cannot serve in place. */
    Strings map_problems;
} Cookbook;

Cookbook parse_cookbook(Job *job, const char *text, const char *name, Hw hw);
/* `desc` with the keys that `keys` names replaced. Of `iter`, only the dimensions named are. */
Descriptor overlay(Job *job, const Descriptor *desc, const char *keys);
/* The same tile in bytes, for another type. */
Descriptor retype(Job *job, const Descriptor *desc, const Arithmetic *arithmetic);
bool names_key(const char *keys, const char *key, size_t length);

#endif
