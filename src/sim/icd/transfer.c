#include "sim/icd/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NO_HOST_READ (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)
#define NO_HOST_WRITE (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)

typedef struct Transfer {
    Place to, from;
    size_t region[3]; /* bytes, rows, slices */
    uint8_t pattern[MAX_PATTERN_BYTES];
    size_t pattern_bytes; /* 0 for a copy */
} Transfer;

/* Gives whole pages back to the system, which zeroes them, so that clearing commits no memory. */
static void clear(Place to, size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), head = -(uintptr_t)to.data % page;
    size_t whole = bytes > head ? (bytes - head) / page * page : 0;
    if (!whole || !to.owner || to.owner->host || madvise(to.data + head, whole, MADV_DONTNEED) != 0)
        head = whole = 0;
    memset(to.data, 0, head);
    memset(to.data + head + whole, 0, bytes - head - whole);
}

static void fill(const Transfer *transfer)
{
    static const uint8_t zeros[MAX_PATTERN_BYTES];
    size_t bytes = transfer->region[0];
    if (!memcmp(transfer->pattern, zeros, transfer->pattern_bytes)) {
        clear(transfer->to, bytes);
        return;
    }
    memcpy(transfer->to.data, transfer->pattern, transfer->pattern_bytes);
    for (size_t done = transfer->pattern_bytes; done < bytes; done *= 2)
        memcpy(transfer->to.data + done, transfer->to.data, done < bytes - done ? done : bytes - done);
}

static uint8_t *row_of(Place place, size_t row, size_t slice)
{
    return place.data + row * place.row_pitch + slice * place.slice_pitch;
}

/* A transfer within the device passes through L3. One from the host goes past it. */
static bool update_l3(const Transfer *transfer, cl_command_queue queue, SimReport *report)
{
    const size_t *region = transfer->region;
    cl_context context = queue->object.context;
    const Place places[] = {transfer->from, transfer->to};
    bool is_launch =
        queue->flags & CL_QUEUE_PROFILING_ENABLE && (transfer->from.owner || transfer->pattern_bytes);
    for (int i = 0; transfer->to.owner && i < 2; i++) {
        if (!places[i].owner)
            continue;
        const uint8_t *end = row_of(places[i], region[1] - 1, region[2] - 1) + region[0];
        SimAllocation memory = {(uintptr_t)places[i].data, (uint64_t)(end - places[i].data)};
        if (is_launch && !sim_l3_touch(context->l3, context->device->gpu->hw, memory, report))
            return false;
        if (!is_launch && i == 1)
            sim_l3_forget(context->l3, memory);
    }
    return true;
}

static cl_int run_transfer(void *work, cl_command_queue queue, double *nanoseconds)
{
    const Transfer *transfer = work;
    const size_t *region = transfer->region;
    double traffic = (double)(region[0] * region[1] * region[2]) * (transfer->pattern_bytes ? 1 : 2);
    *nanoseconds = traffic / queue->object.context->device->gpu->gigabytes_per_second;
    if (!region[0])
        return CL_SUCCESS;
    SimReport report;
    if (!update_l3(transfer, queue, &report))
        return complain(CL_OUT_OF_RESOURCES, "%s", report.text);
    if (transfer->pattern_bytes)
        fill(transfer);
    for (size_t slice = 0; !transfer->pattern_bytes && slice < region[2]; slice++)
        for (size_t row = 0; row < region[1]; row++)
            memmove(row_of(transfer->to, row, slice), row_of(transfer->from, row, slice), region[0]);
    return CL_SUCCESS;
}

static void discard_transfer(void *work)
{
    Transfer *transfer = work;
    object_release(transfer->to.owner);
    object_release(transfer->from.owner);
    free(transfer);
}

static cl_int submit_transfer(Submission submission, Transfer transfer)
{
    Transfer *work = malloc(sizeof *work);
    if (!work)
        return CL_OUT_OF_HOST_MEMORY;
    *work = transfer;
    object_retain(work->to.owner);
    object_retain(work->from.owner);
    return submit(submission, (Task){run_transfer, discard_transfer, work});
}

bool memory_holds(cl_mem memory, size_t offset, size_t bytes)
{
    return offset <= memory->bytes && bytes <= memory->bytes - offset;
}

cl_int submit_copy(Submission submission, Place to, Place from, size_t bytes)
{
    if (to.data != from.data && (uintptr_t)to.data < (uintptr_t)from.data + bytes &&
        (uintptr_t)from.data < (uintptr_t)to.data + bytes)
        return CL_MEM_COPY_OVERLAP;
    return submit_transfer(submission, (Transfer){.to = to, .from = from, .region = {bytes, 1, 1}});
}

cl_int submit_fill(Submission submission, Place to, size_t bytes, const void *pattern, size_t pattern_bytes)
{
    if (!pattern || !pattern_bytes || pattern_bytes > MAX_PATTERN_BYTES ||
        pattern_bytes & (pattern_bytes - 1) || bytes % pattern_bytes || (uintptr_t)to.data % pattern_bytes)
        return CL_INVALID_VALUE;
    Transfer transfer = {.to = to, .region = {bytes, 1, 1}, .pattern_bytes = pattern_bytes};
    memcpy(transfer.pattern, pattern, pattern_bytes);
    return submit_transfer(submission, transfer);
}

static cl_int check_buffer(cl_command_queue queue, cl_mem buffer, size_t offset, size_t bytes,
                           cl_mem_flags forbidden)
{
    if (!object_is(queue, KIND_QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    if (!object_is(buffer, KIND_BUFFER))
        return CL_INVALID_MEM_OBJECT;
    if (buffer->object.context != queue->object.context)
        return CL_INVALID_CONTEXT;
    if (!memory_holds(buffer, offset, bytes))
        return CL_INVALID_VALUE;
    return buffer->flags & forbidden ? CL_INVALID_OPERATION : CL_SUCCESS;
}

static Place in_buffer(cl_mem buffer, size_t offset)
{
    return (Place){.owner = buffer, .data = buffer->data + offset};
}

static Place in_host(const void *pointer)
{
    return (Place){.data = (uint8_t *)pointer};
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *ptr, cl_uint num_events, const cl_event *wait_list,
                           cl_event *event)
{
    cl_int status = ptr ? check_buffer(queue, buffer, offset, size, NO_HOST_READ) : CL_INVALID_VALUE;
    if (status != CL_SUCCESS)
        return status;
    return submit_copy((Submission){queue, CL_COMMAND_READ_BUFFER, blocking, num_events, wait_list, event},
                       in_host(ptr), in_buffer(buffer, offset), size);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *ptr, cl_uint num_events, const cl_event *wait_list,
                            cl_event *event)
{
    cl_int status = ptr ? check_buffer(queue, buffer, offset, size, NO_HOST_WRITE) : CL_INVALID_VALUE;
    if (status != CL_SUCCESS)
        return status;
    return submit_copy((Submission){queue, CL_COMMAND_WRITE_BUFFER, blocking, num_events, wait_list, event},
                       in_buffer(buffer, offset), in_host(ptr), size);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem src_buffer, cl_mem dst_buffer, size_t src_offset,
                           size_t dst_offset, size_t size, cl_uint num_events, const cl_event *wait_list,
                           cl_event *event)
{
    cl_int status = check_buffer(queue, src_buffer, src_offset, size, 0);
    if (status == CL_SUCCESS)
        status = check_buffer(queue, dst_buffer, dst_offset, size, 0);
    if (status != CL_SUCCESS)
        return status;
    return submit_copy((Submission){queue, CL_COMMAND_COPY_BUFFER, CL_FALSE, num_events, wait_list, event},
                       in_buffer(dst_buffer, dst_offset), in_buffer(src_buffer, src_offset), size);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint num_events, const cl_event *wait_list,
                           cl_event *event)
{
    cl_int status = check_buffer(queue, buffer, offset, size, 0);
    if (status != CL_SUCCESS)
        return status;
    return submit_fill((Submission){queue, CL_COMMAND_FILL_BUFFER, CL_FALSE, num_events, wait_list, event},
                       in_buffer(buffer, offset), size, pattern, pattern_size);
}

/* One end of a rectangular copy, as the application gives it. */
typedef struct Box {
    cl_mem buffer;
    const void *host;
    const size_t *origin;
    size_t row_pitch, slice_pitch;
    cl_mem_flags forbidden;
} Box;

/* Adds count * pitch, and says whether that fits. */
static bool accumulate(size_t *sum, size_t count, size_t pitch)
{
    size_t product;
    return !__builtin_mul_overflow(count, pitch, &product) && !__builtin_add_overflow(*sum, product, sum);
}

static cl_int locate(cl_command_queue queue, Box box, const size_t *region, Place *place)
{
    if (!box.origin || !region || !region[0] || !region[1] || !region[2])
        return CL_INVALID_VALUE;
    size_t row = box.row_pitch ? box.row_pitch : region[0], dense_slice = 0;
    if (row < region[0] || !accumulate(&dense_slice, region[1], row))
        return CL_INVALID_VALUE;
    size_t slice = box.slice_pitch ? box.slice_pitch : dense_slice, offset = box.origin[0], span = region[0];
    if (slice < dense_slice || !accumulate(&offset, box.origin[1], row) ||
        !accumulate(&offset, box.origin[2], slice) || !accumulate(&span, region[1] - 1, row) ||
        !accumulate(&span, region[2] - 1, slice))
        return CL_INVALID_VALUE;
    cl_int status = box.buffer ? check_buffer(queue, box.buffer, offset, span, box.forbidden)
                    : box.host ? CL_SUCCESS
                               : CL_INVALID_VALUE;
    if (status == CL_SUCCESS)
        *place =
            (Place){box.buffer, (box.buffer ? box.buffer->data : (uint8_t *)box.host) + offset, row, slice};
    return status;
}

static cl_int submit_box_copy(Submission submission, Box to, Box from, const size_t *region)
{
    Transfer transfer = {0};
    cl_int status = locate(submission.queue, to, region, &transfer.to);
    if (status == CL_SUCCESS)
        status = locate(submission.queue, from, region, &transfer.from);
    if (status != CL_SUCCESS)
        return status;
    memcpy(transfer.region, region, sizeof transfer.region);
    return submit_transfer(submission, transfer);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               const size_t *buffer_origin, const size_t *host_origin, const size_t *region,
                               size_t buffer_row_pitch, size_t buffer_slice_pitch, size_t host_row_pitch,
                               size_t host_slice_pitch, void *ptr, cl_uint num_events,
                               const cl_event *wait_list, cl_event *event)
{
    return submit_box_copy(
        (Submission){queue, CL_COMMAND_READ_BUFFER_RECT, blocking, num_events, wait_list, event},
        (Box){NULL, ptr, host_origin, host_row_pitch, host_slice_pitch, 0},
        (Box){buffer, NULL, buffer_origin, buffer_row_pitch, buffer_slice_pitch, NO_HOST_READ}, region);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                const size_t *buffer_origin, const size_t *host_origin, const size_t *region,
                                size_t buffer_row_pitch, size_t buffer_slice_pitch, size_t host_row_pitch,
                                size_t host_slice_pitch, const void *ptr, cl_uint num_events,
                                const cl_event *wait_list, cl_event *event)
{
    return submit_box_copy(
        (Submission){queue, CL_COMMAND_WRITE_BUFFER_RECT, blocking, num_events, wait_list, event},
        (Box){buffer, NULL, buffer_origin, buffer_row_pitch, buffer_slice_pitch, NO_HOST_WRITE},
        (Box){NULL, ptr, host_origin, host_row_pitch, host_slice_pitch, 0}, region);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem src_buffer, cl_mem dst_buffer,
                               const size_t *src_origin, const size_t *dst_origin, const size_t *region,
                               size_t src_row_pitch, size_t src_slice_pitch, size_t dst_row_pitch,
                               size_t dst_slice_pitch, cl_uint num_events, const cl_event *wait_list,
                               cl_event *event)
{
    return submit_box_copy(
        (Submission){queue, CL_COMMAND_COPY_BUFFER_RECT, CL_FALSE, num_events, wait_list, event},
        (Box){dst_buffer, NULL, dst_origin, dst_row_pitch, dst_slice_pitch, 0},
        (Box){src_buffer, NULL, src_origin, src_row_pitch, src_slice_pitch, 0}, region);
}

/* Where the application sees a buffer. If that is a copy, the first map fills all of it and the last unmap
 * writes all of it back. */
static uint8_t *mapped_view(cl_mem buffer)
{
    return buffer->host ? buffer->host : buffer->data;
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                         size_t offset, size_t size, cl_uint num_events, const cl_event *wait_list,
                         cl_event *event, cl_int *errcode_ret)
{
    cl_mem_flags forbidden = (flags & CL_MAP_READ ? NO_HOST_READ : 0) |
                             (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) ? NO_HOST_WRITE : 0);
    cl_int status = size ? check_buffer(queue, buffer, offset, size, forbidden) : CL_INVALID_VALUE;
    if (status != CL_SUCCESS)
        return with_status(NULL, status, errcode_ret);
    uint8_t *view = mapped_view(buffer);
    bool refresh = buffer->map_count++ == 0 && view != buffer->data;
    status = submit_copy((Submission){queue, CL_COMMAND_MAP_BUFFER, blocking, num_events, wait_list, event},
                         in_host(view), in_buffer(buffer, 0), refresh ? buffer->bytes : 0);
    if (status != CL_SUCCESS)
        buffer->map_count--;
    return with_status(status == CL_SUCCESS ? view + offset : NULL, status, errcode_ret);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memobj, void *mapped_ptr, cl_uint num_events,
                               const cl_event *wait_list, cl_event *event)
{
    cl_int status = check_buffer(queue, memobj, 0, 0, 0);
    if (status != CL_SUCCESS)
        return status;
    uint8_t *view = mapped_view(memobj);
    if (!memobj->map_count || (uintptr_t)mapped_ptr - (uintptr_t)view >= memobj->bytes)
        return CL_INVALID_VALUE;
    bool write_back = --memobj->map_count == 0 && view != memobj->data;
    return submit_copy(
        (Submission){queue, CL_COMMAND_UNMAP_MEM_OBJECT, CL_FALSE, num_events, wait_list, event},
        in_buffer(memobj, 0), in_host(view), write_back ? memobj->bytes : 0);
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint num_mem_objects, const cl_mem *mem_objects,
                                  cl_mem_migration_flags flags, cl_uint num_events, const cl_event *wait_list,
                                  cl_event *event)
{
    (void)flags;
    cl_int status = num_mem_objects && mem_objects ? CL_SUCCESS : CL_INVALID_VALUE;
    for (cl_uint i = 0; status == CL_SUCCESS && i < num_mem_objects; i++)
        status = check_buffer(queue, mem_objects[i], 0, 0, 0);
    if (status != CL_SUCCESS)
        return status;
    return submit((Submission){queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, CL_FALSE, num_events, wait_list, event},
                  (Task){0});
}
