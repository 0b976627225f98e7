/* Lets the simulator link until src/sim/check defines the hooks. */
#include "sim/exec/hooks.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
WEAK bool sim_check_launch(SimKernel *kernel, const SimLaunch *launch, SimReport *report)
{
    return true;
}
WEAK SimChecker *sim_checker_create(SimKernel *kernel, SimGroup *group)
{
    return (SimChecker *)group;
}
WEAK void sim_checker_destroy(SimChecker *checker)
{
}
WEAK const uint8_t *sim_checker_watched(const SimChecker *checker)
{
    return NULL;
}
WEAK void sim_check_group_start(SimChecker *checker)
{
}
WEAK bool sim_check_group_end(SimChecker *checker)
{
    return true;
}
WEAK bool sim_check_run(SimChecker *checker, SimThread *thread, uint32_t first, uint32_t end)
{
    return true;
}
WEAK bool sim_check_step(SimChecker *checker, SimThread *thread, const SimStep *step)
{
    return true;
}
