/* One argument's device memory, with poison all around its elements, and a copy on the host. */
#ifndef BENCH_BUFFER_H
#define BENCH_BUFFER_H

#include "common/device.h"
#include "problem.h"

typedef struct BenchBuffer {
    const ToolDevice *device;
    cl_command_queue queue;
    xejit_tensor tensor;
    xejit_memory memory; /* its offset is that of the first element */
    size_t size;
    unsigned char poison;
    unsigned char *image; /* mapped lazily, so that untouched pages cost nothing */
    bool *used_pages;     /* of a tensor that is mostly gaps; NULL where all are used */
} BenchBuffer;

typedef struct BenchPlacement {
    BenchOffset offset;
    bool has_guards; /* without them, the simulator sees a read past the end */
    bool is_usm;
} BenchPlacement;

/* `buffer` comes with its device, queue, tensor and memory.arg set. */
bool bench_create_buffer(BenchBuffer *buffer, const BenchPlacement *placement, BenchError *error);
/* For a buffer that holds no one tensor. It comes with its size set instead. */
bool bench_allocate_on_device(BenchBuffer *buffer, bool is_usm, BenchError *error);
/* `offset` is from the start of the buffer. It waits for the copy. */
bool bench_copy_with_host(const BenchBuffer *buffer, bool to_device, size_t offset, size_t size, void *host,
                          BenchError *error);
/* Copies the start of `from` to `offset` in `to`. */
bool bench_copy_on_device(const BenchBuffer *to, size_t offset, const BenchBuffer *from, size_t size,
                          BenchError *error);
/* Writes poison, and then `values` as `type` unless they are NULL. `s32_values`, unless NULL, are the same
 * with all their bits. Where elements overlap, both are updated to what they hold. */
bool bench_upload(BenchBuffer *buffer, xejit_type type, float *values, int32_t *s32_values,
                  BenchError *error);
/* Reads an output, into `values` and `s32_values` unless NULL. Fails if anything but its elements changed, or
 * padding is not 0. */
bool bench_download(BenchBuffer *buffer, float *values, int32_t *s32_values, BenchError *error);
/* Fails if an input differs from what was uploaded. */
bool bench_check_unchanged(BenchBuffer *buffer, BenchError *error);
void bench_destroy_buffer(BenchBuffer *buffer);

#endif
