/* Any oneDNN library, 2.6 or 3.x, loaded by path. Handles and constants come from the installed headers;
 * those used here are the same in both. Where the calls differ, the wrappers below hide it. */
#ifndef BENCH_PEER_ONEDNN_H
#define BENCH_PEER_ONEDNN_H

#include "xejit/xejit.h"

#include <oneapi/dnnl/dnnl_types.h>
#include <stdbool.h>

typedef struct DnnlArgument {
    int arg;
    void *memory;
} DnnlArgument;

/* clang-format off */
#define ONEDNN_CALLS(X) \
    X(const dnnl_version_t *, version, void) \
    X(const char *, status2str, dnnl_status_t) \
    X(dnnl_status_t, engine_create, void **, dnnl_engine_kind_t, size_t) \
    X(dnnl_status_t, engine_destroy, void *) \
    X(dnnl_status_t, stream_create, void **, void *, unsigned) \
    X(dnnl_status_t, stream_wait, void *) \
    X(dnnl_status_t, stream_destroy, void *) \
    X(dnnl_status_t, memory_create, void **, const void *, void *, void *) \
    X(dnnl_status_t, memory_destroy, void *) \
    X(size_t, memory_desc_get_size, const void *) \
    X(dnnl_status_t, primitive_desc_query, const void *, dnnl_query_t, int, void *) \
    X(const void *, primitive_desc_query_md, const void *, dnnl_query_t, int) \
    X(dnnl_status_t, primitive_desc_destroy, void *) \
    X(dnnl_status_t, primitive_create, void **, const void *) \
    X(dnnl_status_t, primitive_execute, const void *, void *, int, const DnnlArgument *) \
    X(dnnl_status_t, primitive_destroy, void *) \
    X(dnnl_status_t, ocl_interop_engine_create, void **, cl_device_id, cl_context) \
    X(dnnl_status_t, ocl_interop_stream_create, void **, void *, cl_command_queue)
/* clang-format on */

typedef struct Onednn {
    void *library;
    int major;
#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    ONEDNN_CALLS(DECLARE)
#undef DECLARE
} Onednn;

/* Returns NULL, or why it could not. The library stays loaded. */
const char *onednn_load(Onednn *dnnl, const char *path);

/* Each makes a primitive descriptor. */
dnnl_status_t onednn_describe_conv(const Onednn *dnnl, void *engine, const xejit_conv *conv,
                                   void **descriptor);
dnnl_status_t onednn_describe_matmul(const Onednn *dnnl, void *engine, const xejit_matmul *matmul,
                                     void **descriptor);
dnnl_status_t onednn_describe_group_norm(const Onednn *dnnl, void *engine, const xejit_group_norm *norm,
                                         void **descriptor);

/* 0 where oneDNN has no such argument. */
int onednn_argument(xejit_arg arg);
/* False if the layout has more blocks than a tensor holds. */
bool onednn_read_tensor(const Onednn *dnnl, const void *memory_descriptor, xejit_tensor *tensor);

#endif
