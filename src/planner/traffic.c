#include "planner/traffic.h"

#include <math.h>

/* Panels cost a kernel of their own, so they must save at least this much. */
static const double WORTH_PANELS = 0.85;

double missing_share(const DeviceModel *device, double bytes)
{
    return fmin(fmax(bytes / device->costs[CACHE_BYTES] - 1, 0), 1);
}

/* Of what is read again after `between` other bytes. No cache replaces perfectly, so losses start at half. */
static double lost_share(const DeviceModel *device, double between)
{
    return missing_share(device, 2 * between);
}

/* Each wave of work-groups reads its panel of B, and each panel reads all of A. */
static double bytes_read_again(const DeviceModel *device, const Workload *workload, int64_t width,
                               int64_t splits, int cores)
{
    double rows = (double)workload->groups_in_column,
           panels = (double)divide_up(workload->groups_in_row, width);
    double rows_in_wave = fmin(fmax((double)cores * workload->resident_groups / (double)width, 1), rows);
    double b_panel = (double)width * workload->b_bytes / (double)splits;
    double row = workload->a_bytes / (double)splits +
                 (double)width * workload->outputs_of_group * workload->output_bytes;
    return workload->input_sizes[SLOT_B] * (rows / rows_in_wave - 1) *
               lost_share(device, b_panel + rows_in_wave * row) +
           workload->input_sizes[SLOT_A] * (panels - 1) * lost_share(device, b_panel + rows * row);
}

Traffic least_traffic(const DeviceModel *device, const Workload *workload, int64_t splits, int cores)
{
    if (workload->bytes <= device->costs[CACHE_BYTES])
        return (Traffic){0};
    double once = workload->bytes * missing_share(device, workload->bytes);
    int64_t row = workload->groups_in_row;
    Traffic best = {once + bytes_read_again(device, workload, row, splits, cores), 0};
    double limit = WORTH_PANELS * best.bytes;
    for (int64_t most = 1; most < row; most *= 2) {
        int64_t width = divide_up(row, divide_up(row, most));
        double bytes = once + bytes_read_again(device, workload, width, splits, cores);
        if (bytes < limit) {
            best = (Traffic){bytes, width};
            limit = bytes;
        }
    }
    return best;
}
