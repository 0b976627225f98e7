#include "sim/icd/allocation.h"

#include <string.h>
#include <sys/mman.h>

#define ACCESS_FLAGS ((cl_mem_flags)(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY))
#define HOST_ACCESS_FLAGS \
    ((cl_mem_flags)(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS))
#define HOST_POINTER_FLAGS \
    ((cl_mem_flags)(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR))

/* Intel's driver takes this for a buffer that is not compressed, whatever CL_DEVICE_MEM_BASE_ADDR_ALIGN says.
 */
enum { SUB_BUFFER_ALIGNMENT = 4 };

/* Keeps allocations apart, so that running off one never lands in the next. */
enum { GAP_BYTES = 1 << 16 };

typedef void (*BufferCallback)(cl_mem, void *);

uint64_t largest_allocation(const SimProduct *gpu, cl_mem_flags flags)
{
    const uint64_t surface_limit = (UINT64_C(4) << 30) - 8192, memory = device_memory_bytes(gpu);
    if (gpu->hw != SIM_XEHPG || flags & UNRESTRICTED_SIZE)
        return memory;
    return memory / 2 < surface_limit ? memory / 2 : surface_limit;
}

uint8_t *reserve_memory(size_t bytes)
{
    void *data = mmap(NULL, bytes + GAP_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return data == MAP_FAILED ? NULL : data;
}

void release_memory(uint8_t *data, size_t bytes)
{
    if (data)
        munmap(data, bytes + GAP_BYTES);
}

static void destroy_buffer(void *object)
{
    cl_mem buffer = object;
    kernels_forget(buffer);
    for (const Callback *callback = buffer->object.callbacks; callback; callback = callback->next)
        ((BufferCallback)callback->function)(buffer, callback->data);
    if (!buffer->parent && buffer->object.context)
        sim_l3_forget(buffer->object.context->l3, (SimAllocation){(uintptr_t)buffer->data, buffer->bytes});
    if (buffer->parent)
        object_release(buffer->parent);
    else if (buffer->data != buffer->host)
        release_memory(buffer->data, buffer->bytes);
}

/* Kernels count on a buffer's alignment, so a misaligned host pointer gets a copy, as on a GPU. */
cl_mem buffer_create(cl_context context, size_t bytes, void *host, cl_int *status)
{
    cl_mem buffer = object_create(sizeof *buffer, KIND_BUFFER, context, destroy_buffer);
    if (!buffer)
        return with_status(NULL, CL_OUT_OF_HOST_MEMORY, status);
    buffer->bytes = bytes;
    buffer->host = host;
    buffer->data = host && (uintptr_t)host % BUFFER_ALIGNMENT == 0 ? host : reserve_memory(bytes);
    if (buffer->data)
        return with_status(buffer, CL_SUCCESS, status);
    object_release(buffer);
    return with_status(NULL, CL_MEM_OBJECT_ALLOCATION_FAILURE, status);
}

static bool at_most_one(cl_mem_flags flags)
{
    return !(flags & (flags - 1));
}

static bool are_valid(cl_mem_flags flags)
{
    return !(flags & ~(ACCESS_FLAGS | HOST_ACCESS_FLAGS | HOST_POINTER_FLAGS | UNRESTRICTED_SIZE)) &&
           at_most_one(flags & ACCESS_FLAGS) && at_most_one(flags & HOST_ACCESS_FLAGS) &&
           (!(flags & CL_MEM_USE_HOST_PTR) || at_most_one(flags & HOST_POINTER_FLAGS));
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode_ret)
{
    if (!object_is(context, KIND_CONTEXT))
        return with_status(NULL, CL_INVALID_CONTEXT, errcode_ret);
    size_t count = 0;
    for (; properties && properties[count]; count += 2) {
        if (count > 2 || (properties[count] != MEM_FLAGS_PROPERTY && properties[count] != CL_MEM_FLAGS))
            return with_status(NULL, CL_INVALID_PROPERTY, errcode_ret);
        flags |= properties[count + 1];
    }
    if (!are_valid(flags))
        return with_status(NULL, CL_INVALID_VALUE, errcode_ret);
    if (!size || size > largest_allocation(context->device->gpu, flags))
        return with_status(NULL, CL_INVALID_BUFFER_SIZE, errcode_ret);
    if (!host_ptr != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
        return with_status(NULL, CL_INVALID_HOST_PTR, errcode_ret);
    cl_mem buffer = buffer_create(context, size, flags & CL_MEM_USE_HOST_PTR ? host_ptr : NULL, errcode_ret);
    if (!buffer)
        return NULL;
    buffer->flags = flags;
    if (host_ptr && host_ptr != buffer->data)
        memcpy(buffer->data, host_ptr, size);
    if (properties) {
        buffer->property_count = count + 1;
        memcpy(buffer->properties, properties, count * sizeof *properties);
    }
    return buffer;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    return clCreateBufferWithProperties(context, NULL, flags, size, host_ptr, errcode_ret);
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type, const void *info,
                         cl_int *errcode_ret)
{
    if (!object_is(buffer, KIND_BUFFER) || buffer->parent)
        return with_status(NULL, CL_INVALID_MEM_OBJECT, errcode_ret);
    const cl_buffer_region *region = info;
    if (type != CL_BUFFER_CREATE_TYPE_REGION || !region || !are_valid(flags) || flags & HOST_POINTER_FLAGS ||
        region->origin > buffer->bytes || region->size > buffer->bytes - region->origin)
        return with_status(NULL, CL_INVALID_VALUE, errcode_ret);
    if (!region->size)
        return with_status(NULL, CL_INVALID_BUFFER_SIZE, errcode_ret);
    if (region->origin % SUB_BUFFER_ALIGNMENT)
        return with_status(NULL, CL_MISALIGNED_SUB_BUFFER_OFFSET, errcode_ret);
    cl_mem part = object_create(sizeof *part, KIND_BUFFER, buffer->object.context, destroy_buffer);
    if (!part)
        return with_status(NULL, CL_OUT_OF_HOST_MEMORY, errcode_ret);
    cl_mem_flags inherited = HOST_POINTER_FLAGS | (flags & ACCESS_FLAGS ? 0 : ACCESS_FLAGS) |
                             (flags & HOST_ACCESS_FLAGS ? 0 : HOST_ACCESS_FLAGS);
    part->flags = flags | (buffer->flags & inherited);
    part->parent = object_retain(buffer);
    part->data = buffer->data + region->origin;
    part->host = buffer->host ? buffer->host + region->origin : NULL;
    part->bytes = region->size;
    return with_status(part, CL_SUCCESS, errcode_ret);
}

cl_int clGetMemObjectInfo(cl_mem memobj, cl_mem_info name, size_t size, void *value, size_t *size_ret)
{
    if (!object_is(memobj, KIND_BUFFER))
        return CL_INVALID_MEM_OBJECT;
    Query query = {size, value, size_ret};
    switch (name) {
    case CL_MEM_TYPE: return REPLY(query, cl_mem_object_type, CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS: return REPLY(query, cl_mem_flags, memobj->flags);
    case CL_MEM_SIZE: return REPLY(query, size_t, memobj->bytes);
    case CL_MEM_HOST_PTR: return REPLY(query, void *, memobj->host);
    case CL_MEM_MAP_COUNT: return REPLY(query, cl_uint, memobj->map_count);
    case CL_MEM_REFERENCE_COUNT: return REPLY(query, cl_uint, memobj->object.references);
    case CL_MEM_CONTEXT: return REPLY(query, cl_context, memobj->object.context);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return REPLY(query, cl_mem, memobj->parent);
    case CL_MEM_OFFSET:
        return REPLY(query, size_t, memobj->parent ? (size_t)(memobj->data - memobj->parent->data) : 0);
    case CL_MEM_USES_SVM_POINTER: return REPLY(query, cl_bool, CL_FALSE);
    case CL_MEM_PROPERTIES:
        return reply(query, memobj->properties, memobj->property_count * sizeof *memobj->properties);
    default: return CL_INVALID_VALUE;
    }
}

cl_int clSetMemObjectDestructorCallback(cl_mem memobj, BufferCallback notify, void *user_data)
{
    if (!object_is(memobj, KIND_BUFFER))
        return CL_INVALID_MEM_OBJECT;
    return object_add_callback(&memobj->object, (void (*)(void))notify, user_data, 0);
}
