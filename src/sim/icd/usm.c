/* cl_intel_unified_shared_memory. An allocation is a buffer that the context owns. */
#include "sim/icd/allocation.h"
#include "sim/icd/transfer.h"

enum { MAX_ALIGNMENT = 4096 };

static void *allocate(cl_context context, cl_unified_shared_memory_type_intel type,
                      const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                      cl_int *status)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, status);
    cl_mem_flags flags = 0, allocation_flags = 0;
    for (; properties && *properties; properties += 2) {
        if (*properties == CL_MEM_FLAGS || *properties == MEM_FLAGS_PROPERTY)
            flags |= properties[1];
        if (*properties == CL_MEM_ALLOC_FLAGS_INTEL)
            allocation_flags = properties[1];
    }
    if (!size || size > largest_allocation(context->device->gpu, flags))
        return with_status(NULL, CL_INVALID_BUFFER_SIZE, status);
    if (alignment > MAX_ALIGNMENT || alignment & (alignment - 1))
        return with_status(NULL, CL_INVALID_VALUE, status);
    cl_mem allocation = buffer_create(context, size, NULL, status);
    if (!allocation)
        return NULL;
    /* The context holds the allocation, and not the reverse. */
    object_release(context);
    allocation->object.context = NULL;
    allocation->usm_type = type;
    allocation->flags = allocation_flags;
    pthread_mutex_lock(&context->lock);
    allocation->next_usm = context->usm;
    context->usm = allocation;
    pthread_mutex_unlock(&context->lock);
    return allocation->data;
}

void *clHostMemAllocINTEL(cl_context context, const cl_mem_properties_intel *properties, size_t size,
                          cl_uint alignment, cl_int *errcode_ret)
{
    return allocate(context, CL_MEM_TYPE_HOST_INTEL, properties, size, alignment, errcode_ret);
}

void *clDeviceMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                            cl_int *errcode_ret)
{
    if (!object_is(device, KIND_DEVICE))
        return with_status(NULL, CL_INVALID_DEVICE, errcode_ret);
    return allocate(context, CL_MEM_TYPE_DEVICE_INTEL, properties, size, alignment, errcode_ret);
}

void *clSharedMemAllocINTEL(cl_context context, cl_device_id device,
                            const cl_mem_properties_intel *properties, size_t size, cl_uint alignment,
                            cl_int *errcode_ret)
{
    if (device && !object_is(device, KIND_DEVICE))
        return with_status(NULL, CL_INVALID_DEVICE, errcode_ret);
    return allocate(context, CL_MEM_TYPE_SHARED_INTEL, properties, size, alignment, errcode_ret);
}

/* Commands that are still to run hold their own references. */
cl_int clMemFreeINTEL(cl_context context, void *ptr)
{
    if (!object_is(context, KIND_CONTEXT))
        return CL_INVALID_CONTEXT;
    pthread_mutex_lock(&context->lock);
    cl_mem *link = &context->usm;
    while (*link && (*link)->data != ptr)
        link = &(*link)->next_usm;
    cl_mem allocation = *link;
    if (allocation)
        *link = allocation->next_usm;
    pthread_mutex_unlock(&context->lock);
    if (allocation)
        sim_l3_forget(context->l3, (SimAllocation){(uintptr_t)ptr, allocation->bytes});
    object_release(allocation);
    return allocation || !ptr ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int clMemBlockingFreeINTEL(cl_context context, void *ptr)
{
    return clMemFreeINTEL(context, ptr);
}

cl_mem usm_find(cl_context context, const void *pointer)
{
    pthread_mutex_lock(&context->lock);
    cl_mem allocation = context->usm;
    while (allocation && (uintptr_t)pointer - (uintptr_t)allocation->data >= allocation->bytes)
        allocation = allocation->next_usm;
    object_retain(allocation);
    pthread_mutex_unlock(&context->lock);
    return allocation;
}

static cl_int describe(Query query, cl_mem_info_intel name, cl_device_id device, cl_mem allocation)
{
    cl_uint type = allocation ? allocation->usm_type : CL_MEM_TYPE_UNKNOWN_INTEL;
    switch (name) {
    case CL_MEM_ALLOC_TYPE_INTEL: return REPLY(query, cl_uint, type);
    case CL_MEM_ALLOC_BASE_PTR_INTEL: return REPLY(query, void *, allocation ? allocation->data : NULL);
    case CL_MEM_ALLOC_SIZE_INTEL: return REPLY(query, size_t, allocation ? allocation->bytes : 0);
    case CL_MEM_ALLOC_FLAGS_INTEL: return REPLY(query, cl_mem_flags, allocation ? allocation->flags : 0);
    case CL_MEM_ALLOC_DEVICE_INTEL:
        return REPLY(query, cl_device_id, allocation && type != CL_MEM_TYPE_HOST_INTEL ? device : NULL);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clGetMemAllocInfoINTEL(cl_context context, const void *ptr, cl_mem_info_intel name, size_t size,
                              void *value, size_t *size_ret)
{
    if (!object_is(context, KIND_CONTEXT))
        return CL_INVALID_CONTEXT;
    cl_mem allocation = usm_find(context, ptr);
    cl_int status = describe((Query){size, value, size_ret}, name, context->device, allocation);
    object_release(allocation);
    return status;
}

cl_int clSetKernelArgMemPointerINTEL(cl_kernel kernel, cl_uint arg_index, const void *arg_value)
{
    if (!object_is(kernel, KIND_KERNEL))
        return CL_INVALID_KERNEL;
    cl_mem allocation = usm_find(kernel->object.context, arg_value);
    if (arg_value && !allocation)
        return complain(CL_INVALID_ARG_VALUE,
                        "kernel %s: argument %u, %p, is in no USM allocation of the context",
                        kernel->code->info.name, arg_index, arg_value);
    cl_int status = kernel_set_pointer(kernel, arg_index, allocation, arg_value);
    object_release(allocation);
    return status;
}

/* The place's owner is retained. A pointer into no allocation is the application's own memory. */
static Place find_place(cl_command_queue queue, const void *pointer)
{
    return (Place){.owner = usm_find(queue->object.context, pointer), .data = (uint8_t *)pointer};
}

static bool fits(Place place, size_t bytes)
{
    return place.data &&
           (!place.owner || memory_holds(place.owner, (size_t)(place.data - place.owner->data), bytes));
}

cl_int clEnqueueMemFillINTEL(cl_command_queue queue, void *dst_ptr, const void *pattern, size_t pattern_size,
                             size_t size, cl_uint num_events, const cl_event *wait_list, cl_event *event)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    Submission submission = {queue, CL_COMMAND_MEMFILL_INTEL, CL_FALSE, num_events, wait_list, event};
    Place to = find_place(queue, dst_ptr);
    cl_int status =
        fits(to, size) ? submit_fill(submission, to, size, pattern, pattern_size) : CL_INVALID_VALUE;
    object_release(to.owner);
    return status;
}

cl_int clEnqueueMemsetINTEL(cl_command_queue queue, void *dst_ptr, cl_int value, size_t size,
                            cl_uint num_events, const cl_event *wait_list, cl_event *event)
{
    uint8_t byte = (uint8_t)value;
    return clEnqueueMemFillINTEL(queue, dst_ptr, &byte, 1, size, num_events, wait_list, event);
}

cl_int clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocking, void *dst_ptr, const void *src_ptr,
                            size_t size, cl_uint num_events, const cl_event *wait_list, cl_event *event)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    Submission submission = {queue, CL_COMMAND_MEMCPY_INTEL, blocking, num_events, wait_list, event};
    Place to = find_place(queue, dst_ptr), from = find_place(queue, src_ptr);
    cl_int status =
        fits(to, size) && fits(from, size) ? submit_copy(submission, to, from, size) : CL_INVALID_VALUE;
    object_release(to.owner);
    object_release(from.owner);
    return status;
}

cl_int clEnqueueMigrateMemINTEL(cl_command_queue queue, const void *ptr, size_t size,
                                cl_mem_migration_flags flags, cl_uint num_events, const cl_event *wait_list,
                                cl_event *event)
{
    (void)ptr, (void)size, (void)flags;
    return submit((Submission){queue, CL_COMMAND_MIGRATEMEM_INTEL, CL_FALSE, num_events, wait_list, event},
                  (Task){0});
}

cl_int clEnqueueMemAdviseINTEL(cl_command_queue queue, const void *ptr, size_t size,
                               cl_mem_advice_intel advice, cl_uint num_events, const cl_event *wait_list,
                               cl_event *event)
{
    (void)ptr, (void)size, (void)advice;
    return submit((Submission){queue, CL_COMMAND_MEMADVISE_INTEL, CL_FALSE, num_events, wait_list, event},
                  (Task){0});
}
