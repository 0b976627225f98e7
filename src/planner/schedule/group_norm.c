#include "planner/schedule/schedule.h"

void schedule_group_norm(Schedule *schedule, const xejit_group_norm *norm)
{
    (void)norm;
    job_fail(schedule->job, XEJIT_UNIMPLEMENTED, "GroupNorm");
}
