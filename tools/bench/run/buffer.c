#include "run/buffer.h"

#include "parallel.h"
#include "run/layout.h"

#include <CL/cl_ext.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { GUARD = 256, PAGE = 4096, SPARSE_ABOVE = 16 << 20, PIECE = 1 << 18 };
/* Lets Intel's driver allocate more than CL_DEVICE_MAX_MEM_ALLOC_SIZE. */
#define MEM_ALLOW_UNRESTRICTED_SIZE (1u << 23)

static const char *name_of(const BenchBuffer *buffer)
{
    return buffer->memory.arg == XEJIT_ARG_FAULT ? "the fault flag" : bench_arg_name((int)buffer->memory.arg);
}

static size_t element_bytes(const BenchBuffer *buffer)
{
    return bench_types[buffer->tensor.type].bytes;
}

static size_t dense_bytes(const BenchBuffer *buffer)
{
    size_t bytes = element_bytes(buffer);
    for (int d = 0; d < buffer->tensor.rank; d++)
        bytes *= (size_t)buffer->tensor.sizes[d];
    return bytes;
}

/* ---- Device memory ---- */

static void find_extension(const BenchBuffer *buffer, const char *name, void *function)
{
    void *address = clGetExtensionFunctionAddressForPlatform(buffer->device->platform, name);
    memcpy(function, &address, sizeof address);
}

bool bench_allocate_on_device(BenchBuffer *buffer, bool is_usm, BenchError *error)
{
    const ToolDevice *device = buffer->device;
    cl_ulong limit = 0;
    clGetDeviceInfo(device->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof limit, &limit, NULL);
    cl_mem_flags flags = buffer->size > limit ? MEM_ALLOW_UNRESTRICTED_SIZE : 0;
    cl_int status;
    if (is_usm) {
        clDeviceMemAllocINTEL_fn allocate_usm;
        find_extension(buffer, "clDeviceMemAllocINTEL", &allocate_usm);
        if (!allocate_usm)
            return bench_fail(error, BENCH_UNIMPLEMENTED, "USM on this device");
        cl_mem_properties_intel properties[] = {CL_MEM_FLAGS, flags, 0};
        buffer->memory.usm = allocate_usm(device->context, device->device, flags ? properties : NULL,
                                          buffer->size, 0, &status);
    } else {
        buffer->memory.buffer =
            clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, buffer->size, NULL, &status);
    }
    return status == CL_SUCCESS ||
           bench_fail(error, BENCH_NO_MEMORY, "no device memory for the %zu bytes of %s (OpenCL error %d)",
                      buffer->size, name_of(buffer), status);
}

bool bench_copy_with_host(const BenchBuffer *buffer, bool to_device, size_t offset, size_t size, void *host,
                          BenchError *error)
{
    cl_int status;
    if (buffer->memory.usm) {
        clEnqueueMemcpyINTEL_fn copy_usm;
        find_extension(buffer, "clEnqueueMemcpyINTEL", &copy_usm);
        char *usm = (char *)buffer->memory.usm + offset;
        status = copy_usm(buffer->queue, CL_TRUE, to_device ? usm : host, to_device ? host : usm, size, 0,
                          NULL, NULL);
    } else if (to_device) {
        status = clEnqueueWriteBuffer(buffer->queue, buffer->memory.buffer, CL_TRUE, offset, size, host, 0,
                                      NULL, NULL);
    } else {
        status = clEnqueueReadBuffer(buffer->queue, buffer->memory.buffer, CL_TRUE, offset, size, host, 0,
                                     NULL, NULL);
    }
    return status == CL_SUCCESS ||
           bench_fail(error, BENCH_FAILED, "copying %s failed with OpenCL error %d", name_of(buffer), status);
}

bool bench_copy_on_device(const BenchBuffer *to, size_t offset, const BenchBuffer *from, size_t size,
                          BenchError *error)
{
    if (to->memory.usm)
        return bench_copy_with_host(to, true, offset, size, from->memory.usm, error);
    cl_int status = clEnqueueCopyBuffer(to->queue, from->memory.buffer, to->memory.buffer, 0, offset, size, 0,
                                        NULL, NULL);
    return status == CL_SUCCESS ||
           bench_fail(error, BENCH_FAILED, "copying %s failed with OpenCL error %d", name_of(to), status);
}

bool bench_create_buffer(BenchBuffer *buffer, const BenchPlacement *placement, BenchError *error)
{
    int64_t bytes = (int64_t)element_bytes(buffer), skipped = placement->offset.count;
    size_t guard = placement->has_guards ? GUARD : 0;
    skipped = placement->offset.in_bytes ? bench_divide_up(skipped, bytes) : skipped;
    buffer->memory.offset = guard + (size_t)(skipped * bytes);
    buffer->size = buffer->memory.offset + bench_span_bytes(&buffer->tensor) + guard;
    buffer->size += !buffer->size;
    /* All ones are a NaN in every floating-point type, but a likely result in an integer one. */
    bool is_integer = bench_types[buffer->tensor.type].is_integer && buffer->memory.arg != XEJIT_ARG_SCRATCH;
    buffer->poison = is_integer ? 0xa5 : 0xff;
    return bench_allocate_on_device(buffer, placement->is_usm, error);
}

void bench_destroy_buffer(BenchBuffer *buffer)
{
    if (buffer->memory.buffer)
        clReleaseMemObject(buffer->memory.buffer);
    if (buffer->memory.usm) {
        clMemBlockingFreeINTEL_fn free_usm;
        find_extension(buffer, "clMemBlockingFreeINTEL", &free_usm);
        free_usm(buffer->device->context, buffer->memory.usm);
    }
    if (buffer->image)
        munmap(buffer->image, buffer->size);
    free(buffer->used_pages);
    *buffer = (BenchBuffer){0};
}

/* ---- The host's image ---- */

static size_t run_offset(const BenchBuffer *buffer, const BenchRun *run, int64_t i)
{
    return buffer->memory.offset + (size_t)(run->offset + i * run->step) * element_bytes(buffer);
}

static void mark_pages(void *context, const BenchRun *run)
{
    BenchBuffer *buffer = context;
    for (int64_t i = 0; i < run->count; i++) {
        size_t offset = run_offset(buffer, run, i);
        buffer->used_pages[(offset < GUARD ? 0 : offset - GUARD) / PAGE] = true;
        buffer->used_pages[(offset + GUARD) / PAGE] = true;
    }
}

static bool create_image(BenchBuffer *buffer, BenchError *error)
{
    void *image =
        mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (image == MAP_FAILED)
        return bench_fail(error, BENCH_NO_MEMORY, "no host memory for the %zu bytes of %s", buffer->size,
                          name_of(buffer));
    buffer->image = image;
    bool is_sparse = buffer->size > SPARSE_ABOVE && buffer->size / 4 > dense_bytes(buffer);
    madvise(image, buffer->size, is_sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    if (!is_sparse)
        return true;
    buffer->used_pages = bench_allocate(buffer->size / PAGE + 2, sizeof(bool), error);
    if (buffer->used_pages)
        bench_for_each_run(&buffer->tensor, mark_pages, buffer);
    return buffer->used_pages;
}

typedef struct Piece {
    size_t offset, size;
} Piece;

/* Steps from a zeroed piece through the used pages. */
static bool next_piece(const BenchBuffer *buffer, Piece *piece)
{
    size_t start = piece->offset + piece->size;
    while (start < buffer->size && buffer->used_pages && !buffer->used_pages[start / PAGE])
        start += PAGE;
    size_t end = start;
    while (end < buffer->size && end - start < PIECE &&
           (!buffer->used_pages || buffer->used_pages[end / PAGE]))
        end += PAGE;
    *piece = (Piece){start, (end < buffer->size ? end : buffer->size) - start};
    return start < buffer->size;
}

static bool copy_image(BenchBuffer *buffer, bool to_device, BenchError *error)
{
    for (Piece piece = {0}; next_piece(buffer, &piece);)
        if (!bench_copy_with_host(buffer, to_device, piece.offset, piece.size, buffer->image + piece.offset,
                                  error))
            return false;
    return true;
}

/* Unless each stride passes all that lies within the smaller ones. */
static bool may_overlap(const xejit_tensor *tensor)
{
    for (int d = 0; d < tensor->rank && !tensor->block_count; d++) {
        int64_t inner = 0;
        for (int other = 0; other < tensor->rank; other++)
            if (other != d && tensor->strides[other] <= tensor->strides[d])
                inner += tensor->strides[other] * (tensor->sizes[other] - 1);
        if (tensor->sizes[d] > 1 && tensor->strides[d] <= inner)
            return true;
    }
    return false;
}

bool bench_upload(BenchBuffer *buffer, xejit_type type, float *values, int32_t *s32_values, BenchError *error)
{
    if (!buffer->image && !create_image(buffer, error))
        return false;
    for (Piece piece = {0}; next_piece(buffer, &piece);)
        memset(buffer->image + piece.offset, buffer->poison, piece.size);
    if (values) {
        xejit_tensor tensor = buffer->tensor;
        tensor.type = type;
        unsigned char *elements = buffer->image + buffer->memory.offset;
        bench_scatter(&tensor, values, elements);
        if (s32_values)
            bench_scatter_s32(&tensor, s32_values, elements);
        if (may_overlap(&tensor)) {
            bench_gather(&tensor, elements, values);
            if (s32_values)
                bench_gather_s32(&tensor, elements, s32_values);
        }
    }
    return copy_image(buffer, true, error);
}

/* Compares a piece of the image with `other`. */
static bool check_same(const BenchBuffer *buffer, Piece piece, const unsigned char *other, const char *what,
                       BenchError *error)
{
    const unsigned char *bytes = buffer->image + piece.offset;
    if (memcmp(bytes, other, piece.size) == 0)
        return true;
    size_t i = 0;
    while (bytes[i] == other[i])
        i++;
    return bench_fail(error, BENCH_FAILED, "a write %s %s, at byte %" PRId64 " of its %zu", what,
                      name_of(buffer), (int64_t)(piece.offset + i) - (int64_t)buffer->memory.offset,
                      bench_span_bytes(&buffer->tensor));
}

static void poison_run(void *context, const BenchRun *run)
{
    BenchBuffer *buffer = context;
    int64_t together = run->step == 1 ? run->count : 1;
    for (int64_t i = 0; i < run->count; i += together)
        memset(buffer->image + run_offset(buffer, run, i), buffer->poison,
               (size_t)together * element_bytes(buffer));
}

bool bench_download(BenchBuffer *buffer, float *values, int32_t *s32_values, BenchError *error)
{
    if (!copy_image(buffer, false, error))
        return false;
    if (s32_values)
        bench_gather_s32(&buffer->tensor, buffer->image + buffer->memory.offset, s32_values);
    int64_t dirty = values ? bench_gather(&buffer->tensor, buffer->image + buffer->memory.offset, values) : 0;
    if (dirty)
        return bench_fail(error, BENCH_FAILED,
                          "%" PRId64 " elements of the blocked padding of %s are not zero", dirty,
                          name_of(buffer));
    if (dense_bytes(buffer) == bench_span_bytes(&buffer->tensor))
        memset(buffer->image + buffer->memory.offset, buffer->poison, dense_bytes(buffer));
    else
        bench_for_each_run(&buffer->tensor, poison_run, buffer);
    unsigned char poison[PIECE];
    memset(poison, buffer->poison, buffer->size < PIECE ? buffer->size : PIECE);
    for (Piece piece = {0}; next_piece(buffer, &piece);)
        if (!check_same(buffer, piece, poison, "outside the elements of", error))
            return false;
    return true;
}

bool bench_check_unchanged(BenchBuffer *buffer, BenchError *error)
{
    unsigned char now[PIECE];
    for (Piece piece = {0}; next_piece(buffer, &piece);)
        if (!bench_copy_with_host(buffer, false, piece.offset, piece.size, now, error) ||
            !check_same(buffer, piece, now, "to the input", error))
            return false;
    return true;
}
