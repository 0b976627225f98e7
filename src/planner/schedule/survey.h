/* All that selection weighed, for those who time or explain its candidates. */
#ifndef XEJIT_PLANNER_SCHEDULE_SURVEY_H
#define XEJIT_PLANNER_SCHEDULE_SURVEY_H

#include "planner/schedule/schedule.h"
#include "planner/tuning.h"

typedef struct Repack {
    double read_bytes, written_bytes; /* 0 for an input that is used in place */
} Repack;

typedef struct Candidate {
    const Plan *plan;
    Workload workload;
    Prediction prediction; /* with every tensor used in place */

    /* Known once it has been examined. */
    bool is_examined;
    Choice choice;
    Repack repacks[2];
    Unmet unmet;          /* why tensors are not used in place */
    const char *obstacle; /* why it cannot serve at all, or NULL */
    double time;          /* in nanoseconds, repacking included; infinite where there is an obstacle */
} Candidate;

/* Where Schedule.survey points at a zeroed one, selection examines every plan of the problem's class. It
 * stays zeroed for an operation that has no plan to select. */
struct Survey {
    Candidate *candidates; /* in the registry's order */
    int count;
    uint64_t problem; /* what a tuning file knows it by */
    bool is_tuned;
};

/* The candidate's choice, with its reduction split in another way. */
static inline Choice choice_with_splits(const Candidate *candidate, int64_t splits)
{
    Choice choice = {candidate->choice.desc, splits};
    choice.desc.stream_k = candidate->plan->desc.stream_k || splits > 1;
    return choice;
}

static inline bool may_split(const Plan *plan)
{
    return plan->desc.extensions & EXTENSION_STREAM_K;
}

/* The registry's, or else an estimate. */
DeviceModel device_model(const Registry *registry, int cores);

#endif
