/* oneDNN 2.x uses its JIT only if a probe kernel writes a nonzero word, and Intel's driver with no GPU runs
 * nothing. With XEJIT_PEER_IDLE_DRIVER set, this stands in for that word, so that creation can be timed. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>

__attribute__((visibility("default"))) void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer,
                                                                cl_bool blocking, cl_map_flags flags,
                                                                size_t offset, size_t size,
                                                                cl_uint num_events, const cl_event *wait_list,
                                                                cl_event *event, cl_int *errcode_ret)
{
    __typeof__(clEnqueueMapBuffer) *map = (__typeof__(map))dlsym(RTLD_NEXT, "clEnqueueMapBuffer");
    cl_uint *word =
        map(queue, buffer, blocking, flags, offset, size, num_events, wait_list, event, errcode_ret);
    if (word && size == sizeof *word && getenv("XEJIT_PEER_IDLE_DRIVER"))
        *word = 1;
    return word;
}
