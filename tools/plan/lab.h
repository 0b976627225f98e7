/* The device, and all that is asked of it: surveys, timings and checks. */
#ifndef PLAN_LAB_H
#define PLAN_LAB_H

#include "common/device.h"
#include "journal.h"
#include "planner/schedule/survey.h"
#include "problem.h"
#include "recipe.h"
#include "runtime/stopwatch.h"

typedef struct Lab {
    Job *job; /* lasts as long as the lab */
    ToolDevice device;
    cl_command_queue queue;
    xejit_engine *engine;
    Journal journal;
    uint64_t identity; /* of the device, and of the simulator's settings */
    int launches_timed, wrong_kernels;
} Lab;

/* A problem to time plans on. */
typedef struct Trial {
    const char *text; /* as xejit-bench takes it */
    Request request;
    xejit_attr attr;
} Trial;

/* `lab` starts zeroed, and must be closed even if this fails. */
void open_lab(Job *job, Lab *lab, const ToolDeviceChoice *choice);
void close_lab(Lab *lab);

/* No larger than the largest layers of real networks. */
bool is_modest(const BenchProblem *problem);
/* The registry must have a plan that serves it. Returns false for one too large to be worth timing, if it
 * `must_be_modest`. */
bool read_trial(Job *job, Lab *lab, const Registry *registry, const char *text, bool must_be_modest,
                Trial *trial);
/* From a recipe's patterns, in turn. Each seed gives other problems. */
Trial *draw_trials(Job *job, Lab *lab, const Registry *registry, const Strings *patterns,
                   const Arithmetic *type, uint64_t seed, int count);
/* Empty where the registry has no plan of the problem's class. Sets `choice`, unless NULL, to what is
 * selected. */
Survey survey_trial(Job *job, const Lab *lab, const Registry *registry, const Trial *trial, Choice *choice);

/* Times are in nanoseconds, and infinite where the kernel cannot be built. This is the contraction's alone.
 */
double time_kernel(Lab *lab, const Trial *trial, const Choice *choice);
/* Of one launch, or of ALL_LAUNCHES. */
double time_launch(Lab *lab, const Trial *trial, const Choice *choice, int launch);
/* Compares the plan's results with a reference, and reports a difference on standard error. */
bool is_correct(Lab *lab, const Plan *plan, const Arithmetic *type, const Strings *problems);

const char *descriptor_text(Job *job, const Descriptor *desc);

#endif
