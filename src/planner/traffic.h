/* What a launch moves to and from the memory behind L3, and the order of work-groups that makes it least. */
#ifndef XEJIT_PLANNER_TRAFFIC_H
#define XEJIT_PLANNER_TRAFFIC_H

#include "planner/cost.h"

typedef struct Traffic {
    double bytes;
    /* Work-groups run row by row through panels of the output that are this many wide. 0 is a single panel.
     */
    int64_t panel_groups;
} Traffic;

/* Of a launch that is repeated: what its last run left in the cache is gone by twice the capacity. */
double missing_share(const DeviceModel *device, double bytes);
Traffic least_traffic(const DeviceModel *device, const Workload *workload, int64_t splits, int cores);

#endif
