/* From a recipe to the few plans that cover its problems best. */
#ifndef PLAN_SEARCH_H
#define PLAN_SEARCH_H

#include "lab.h"

/* Work is counted in the timings that a search expects to make. */
typedef struct Progress {
    double total, done;
    double start, last_shown; /* in milliseconds */
    double recalled;          /* the part of `done` that took no timing */
} Progress;

typedef struct Search {
    Lab *lab;
    DeviceModel device;
    double effort;
    Progress progress;
    const char *fixed_keys; /* laid over every descriptor tried, or NULL */
} Search;

/* Problems for searching are drawn with this seed, and those for judging the result with any other. */
enum { SEARCH_SEED = 1 };

double expected_timings(const Recipe *recipe, double effort);
/* Times the maps, and fits their model. */
DeviceModel measure_device(Job *job, Lab *lab, const Cookbook *cookbook);
/* Appends the plans that it keeps, which are checked, to a registry in the job's arena. */
void search_recipe(Job *job, Search *search, const Recipe *recipe, Registry *registry);
/* Each recipe has its own sequence of problems. */
uint64_t seed_of(const Recipe *recipe, uint64_t seed);

#endif
