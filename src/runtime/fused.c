/* Describing fused kernels: the edge between xejit/fused.h and a whole graph. */
#include "runtime/fused.h"

#include <stdlib.h>

#include "runtime/op.h"

/* The arguments of any one call. */
typedef struct Call Call;

struct Call {
    Value (*build)(Graph *graph, const Call *call);
    int number; /* a tensor, a dimension, a rank, a function or a reduction */
    xejit_type type;
    int64_t integer;
    float real;
    xejit_expr operands[3];
    const xejit_expr *at;
    xejit_fused *fused;
    Value result;
};

static Value value_in(const Graph *graph, xejit_expr expr)
{
    if (expr.id >= (Value)graph->count || (expr.id && !type_of_value(graph, expr.id)))
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "value %u is not one of this kernel's", expr.id);
    return expr.id;
}

static Value operand(const Graph *graph, const Call *call, int position)
{
    return value_in(graph, call->operands[position]);
}

static void run_call(Job *job, void *context)
{
    Call *call = context;
    Graph *graph = call->fused->graph;
    call->result = call->build(graph, call);
    if (graph->count > XEJIT_MAX_FUSED_STEPS)
        job_fail(job, XEJIT_UNIMPLEMENTED, "fused kernels of over %d steps", XEJIT_MAX_FUSED_STEPS);
}

static xejit_expr make_call(xejit_fused *fused, Call call)
{
    call.fused = fused;
    if (fused && fused->job.status == XEJIT_SUCCESS)
        job_try(&fused->job, run_call, &call);
    return (xejit_expr){call.result};
}

static void start_graph(Job *job, void *context)
{
    ((xejit_fused *)context)->graph = new_graph(job, false);
}

xejit_status xejit_fused_begin(int rank, unsigned reduced, xejit_fused **fused)
{
    REQUIRE_ARGUMENT(fused);
    *fused = NULL;
    if (rank < 1 || rank > XEJIT_MAX_RANK || reduced >> rank)
        return report(
            XEJIT_INVALID_ARGUMENT,
            "a space of %d dimensions, reduced by the mask %#x: expected 1 to %d, and no bit past them", rank,
            reduced, XEJIT_MAX_RANK);
    xejit_fused *made = calloc(1, sizeof *made);
    if (!made || job_try(&made->job, start_graph, made) != XEJIT_SUCCESS) {
        xejit_fused_destroy(made);
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for a fused kernel");
    }
    made->graph->dim_count = rank;
    made->graph->reduced = (Dims)reduced;
    *fused = made;
    return XEJIT_SUCCESS;
}

void xejit_fused_destroy(xejit_fused *fused)
{
    if (fused)
        job_release(&fused->job);
    free(fused);
}

static Value declare_tensor(Graph *graph, const Call *call)
{
    if (!is_tensor_type(call->type) || call->number < 1 || call->number > XEJIT_MAX_RANK)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT,
                 "tensor %d has type %d and %d dimensions: expected a tensor's type, and 1 to %d",
                 graph->view_count, (int)call->type, call->number, XEJIT_MAX_RANK);
    if (graph->view_count == XEJIT_MAX_FUSED_TENSORS)
        job_fail(graph->job, XEJIT_UNIMPLEMENTED, "fused kernels of over %d tensors",
                 XEJIT_MAX_FUSED_TENSORS);
    return (Value)add_view(graph, call->type, call->number);
}

int xejit_fused_tensor(xejit_fused *fused, xejit_type type, int rank)
{
    return (int)make_call(fused, (Call){declare_tensor, .number = rank, .type = type}).id;
}

static Value index_of(Graph *graph, const Call *call)
{
    return build_index(graph, call->number);
}

xejit_expr xejit_fused_index(xejit_fused *fused, int dim)
{
    return make_call(fused, (Call){index_of, .number = dim});
}

static Value size_of_dim(Graph *graph, const Call *call)
{
    return build_size(graph, call->number);
}

xejit_expr xejit_fused_size(xejit_fused *fused, int dim)
{
    return make_call(fused, (Call){size_of_dim, .number = dim});
}

static Value scalar(Graph *graph, const Call *call)
{
    if (!is_tensor_type(call->type) || value_type(call->type) != call->type)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT,
                 "scalar %d has type %d: expected bool, f32, or an integer of 32 or 64 bits",
                 graph->parameter_count, (int)call->type);
    if (graph->parameter_count == XEJIT_MAX_FUSED_SCALARS)
        job_fail(graph->job, XEJIT_UNIMPLEMENTED, "fused kernels of over %d scalars",
                 XEJIT_MAX_FUSED_SCALARS);
    return build_parameter(graph, call->type);
}

xejit_expr xejit_fused_scalar(xejit_fused *fused, xejit_type type)
{
    return make_call(fused, (Call){scalar, .type = type});
}

static Value integer(Graph *graph, const Call *call)
{
    xejit_type type = call->type;
    if (!is_tensor_type(type) || value_type(type) != type || type == XEJIT_F32)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT,
                 "an integer constant has type %d: expected bool, or an integer of 32 or 64 bits", (int)type);
    if (wrap_to(type, call->integer) != call->integer)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "the constant %lld does not fit %s",
                 (long long)call->integer, element_type_names[type]);
    return build_constant(graph, type, call->integer);
}

xejit_expr xejit_fused_int(xejit_fused *fused, xejit_type type, int64_t value)
{
    return make_call(fused, (Call){integer, .type = type, .integer = value});
}

static Value real(Graph *graph, const Call *call)
{
    return build_float(graph, call->real);
}

xejit_expr xejit_fused_float(xejit_fused *fused, float value)
{
    return make_call(fused, (Call){real, .real = value});
}

static Value map(Graph *graph, const Call *call)
{
    if ((unsigned)call->number >= XEJIT_FN_COUNT)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT, "the function is %d: expected 0 to %d", call->number,
                 XEJIT_FN_COUNT - 1);
    return build_map(graph, call->number, operand(graph, call, 0), operand(graph, call, 1),
                     operand(graph, call, 2));
}

xejit_expr xejit_fused_ternary(xejit_fused *fused, xejit_function function, xejit_expr a, xejit_expr b,
                               xejit_expr c)
{
    return make_call(fused, (Call){map, .number = (int)function, .operands = {a, b, c}});
}

xejit_expr xejit_fused_binary(xejit_fused *fused, xejit_function function, xejit_expr a, xejit_expr b)
{
    return xejit_fused_ternary(fused, function, a, b, (xejit_expr){0});
}

xejit_expr xejit_fused_unary(xejit_fused *fused, xejit_function function, xejit_expr a)
{
    return xejit_fused_binary(fused, function, a, (xejit_expr){0});
}

static Value cast(Graph *graph, const Call *call)
{
    return build_cast(graph, operand(graph, call, 0), call->type);
}

xejit_expr xejit_fused_cast(xejit_fused *fused, xejit_expr value, xejit_type type)
{
    return make_call(fused, (Call){cast, .type = type, .operands = {value}});
}

static Value bitcast(Graph *graph, const Call *call)
{
    return build_bitcast(graph, operand(graph, call, 0), call->type);
}

xejit_expr xejit_fused_bitcast(xejit_fused *fused, xejit_expr value, xejit_type type)
{
    return make_call(fused, (Call){bitcast, .type = type, .operands = {value}});
}

static Dims reduced_dims(const Graph *graph)
{
    if (!graph->reduced)
        job_fail(graph->job, XEJIT_INVALID_ARGUMENT,
                 "a reduction or a prefix sum needs a space with a reduced dimension");
    return graph->reduced;
}

static Value reduce(Graph *graph, const Call *call)
{
    return build_reduce(graph, (xejit_reduction)call->number, operand(graph, call, 0), reduced_dims(graph));
}

xejit_expr xejit_fused_reduce(xejit_fused *fused, xejit_reduction reduction, xejit_expr value)
{
    return make_call(fused, (Call){reduce, .number = (int)reduction, .operands = {value}});
}

static Value prefix_sum(Graph *graph, const Call *call)
{
    return build_scan(graph, operand(graph, call, 0), reduced_dims(graph), false);
}

xejit_expr xejit_fused_prefix_sum(xejit_fused *fused, xejit_expr value)
{
    return make_call(fused, (Call){prefix_sum, .operands = {value}});
}

/* Returns `at`, or NULL where the call has no coordinates. */
static const Value *coordinates(const Graph *graph, const Call *call, Value at[XEJIT_MAX_RANK])
{
    if (!call->at || call->number < 0 || call->number >= graph->view_count)
        return NULL;
    for (int axis = 0; axis < graph->views[call->number].rank; axis++)
        at[axis] = value_in(graph, call->at[axis]);
    return at;
}

static Value load(Graph *graph, const Call *call)
{
    Value at[XEJIT_MAX_RANK];
    return build_load(graph, call->number, coordinates(graph, call, at), operand(graph, call, 0));
}

xejit_expr xejit_fused_load(xejit_fused *fused, int tensor, const xejit_expr *at, xejit_expr mask)
{
    return make_call(fused, (Call){load, .number = tensor, .operands = {mask}, .at = at});
}

static Value store(Graph *graph, const Call *call)
{
    Value at[XEJIT_MAX_RANK];
    build_store(graph, call->number, coordinates(graph, call, at), operand(graph, call, 0),
                operand(graph, call, 1), call->integer);
    return 0;
}

void xejit_fused_store(xejit_fused *fused, int tensor, const xejit_expr *at, xejit_expr mask,
                       xejit_expr value)
{
    make_call(fused, (Call){store, .number = tensor, .operands = {mask, value}, .at = at});
}

void xejit_fused_store_add(xejit_fused *fused, int tensor, const xejit_expr *at, xejit_expr mask,
                           xejit_expr value)
{
    make_call(fused, (Call){store, .number = tensor, .integer = true, .operands = {mask, value}, .at = at});
}

void xejit_fused_report_faults(xejit_fused *fused)
{
    if (fused)
        fused->graph->reports_faults = true;
}

xejit_status xejit_fused_create(xejit_engine *engine, const xejit_fused *fused, const int64_t *sizes,
                                const xejit_tensor *tensors, const xejit_scalar *scalars, xejit_op **op)
{
    REQUIRE_ARGUMENT(op);
    *op = NULL;
    REQUIRE_ARGUMENT(fused);
    REQUIRE_ARGUMENT(sizes);
    const Graph *graph = fused->graph;
    if (fused->job.status != XEJIT_SUCCESS)
        return report(fused->job.status, "%s", fused->job.reason);
    if ((graph->view_count && !tensors) || (graph->parameter_count && !scalars))
        return report(XEJIT_INVALID_ARGUMENT,
                      "%d tensors and %d scalars were declared, and a list of them is NULL",
                      graph->view_count, graph->parameter_count);
    FusedRequest *request = calloc(1, fused_request_bytes(graph));
    if (!request)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for an operation");
    request->graph = *graph;
    memcpy(request->nodes, graph->nodes, sizeof(Node) * (size_t)graph->count);
    memcpy(request->sizes, sizes, sizeof *sizes * (size_t)graph->dim_count);
    for (int i = 0; i < graph->view_count; i++)
        request->tensors[i] = tensors[i];
    for (int i = 0; i < graph->parameter_count; i++) {
        xejit_type type = graph->parameter_types[i];
        request->scalars[i] = type == XEJIT_F32    ? bits_from_float(scalars[i].real)
                              : type == XEJIT_BOOL ? scalars[i].integer != 0
                                                   : scalars[i].integer;
        if (type != XEJIT_F32 && wrap_to(type, request->scalars[i]) != request->scalars[i]) {
            free(request);
            return report(XEJIT_INVALID_ARGUMENT, "scalar %d is %lld, which does not fit %s", i,
                          (long long)scalars[i].integer, element_type_names[type]);
        }
    }
    xejit_status status = create_op(engine, &(Request){REQUEST_FUSED, .fused = request}, NULL, NULL, op);
    free(request);
    return status;
}
