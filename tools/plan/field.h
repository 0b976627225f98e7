/* A field of contending plans, the problems that they are judged on, and what is known of their times. */
#ifndef PLAN_FIELD_H
#define PLAN_FIELD_H

#include "lab.h"

/* One plan on one problem. */
typedef struct Outlook {
    Workload workload;
    double repacking; /* infinite where the plan cannot serve */
    int64_t splits;
    double log_time; /* predicted, of the whole operation */
    bool is_sampled;
} Outlook;

typedef struct Sample {
    const Workload *workload;
    int64_t splits;
    double time;
} Sample;

typedef struct Contender {
    Descriptor original; /* in the recipe's first type */
    Plan plan;
    CostModel start; /* what was believed before it was timed */
    Outlook *outlooks;
    Sample *samples;
    int sample_count, sample_capacity;
    bool is_out;
} Contender;

typedef struct Contenders {
    Contender **items;
    int count, capacity;
} Contenders;

typedef struct Field {
    Job *job;
    Lab *lab;
    const Arithmetic *type;
    DeviceModel device;
    Trial *trials;
    int trial_count;
    Contenders all; /* the first serves every problem */
    int surveyed_count;
    CostModel bias; /* factors by which all the starting models are off */
} Field;

void add_contender(Job *job, Contenders *contenders, Contender *contender);
/* NULL where the descriptor is invalid, or has entered already. Survey the field before using it. */
Contender *enter_field(Field *field, const Descriptor *original);
/* Draws the problems, once the first contender has entered. */
void draw_problems(Field *field, const Strings *patterns, uint64_t seed, int count);
void survey_field(Field *field);

/* The kernel's time with these splits, and the predicted time of the maps around it. Infinite where it cannot
 * serve; one that cannot be built is out. */
double sample(Field *field, Contender *contender, int trial, int64_t splits);
/* Until it has `count` samples, on problems where it may be nearly as fast as the best of its `rivals`. */
void sample_where_competitive(Field *field, Contender *contender, const Contenders *rivals, int count);
/* Fits every model to the samples, and predicts again. */
void refit(Field *field);
void predict_outlooks(const Field *field, Contender *contender);

/* By problem: the least log_time of these contenders. */
double *best_log_times(const Field *field, const Contenders *contenders);
/* The first contender, and up to `count` more of `among` that together predict the least geometric mean. */
Contenders cover(const Field *field, const Contenders *among, int count);
/* The root mean square of log(predicted / measured). */
double model_error(const Field *field, const Contenders *contenders);

#endif
