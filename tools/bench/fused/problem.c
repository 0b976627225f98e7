#include "fused/problem.h"

#include "planner/text_file.h"
#include "runtime/engine.h"
#include "runtime/error.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_WORDS = 256, MAX_CORES = 4096 };

typedef struct Word {
    const char *name, *value;
    bool is_used;
} Word;

typedef struct Reader {
    Job *job;
    FusedProblem *problem;
    Word words[MAX_WORDS];
    int count;
} Reader;

/* ---- Words ---- */

static void split_words(Reader *reader, const char *words)
{
    char *rest;
    for (char *word = strtok_r(copy_string(reader->job, words), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        char *equals = strchr(word, '=');
        if (!equals)
            job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "'%.100s': expected NAME=VALUE", word);
        if (reader->count == MAX_WORDS)
            job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "expected at most %d sizes and settings",
                     MAX_WORDS);
        *equals = '\0';
        reader->words[reader->count++] = (Word){word, equals + 1, false};
    }
}

/* The last word whose name is `name` and then `suffix`, or NULL. */
static const Word *find_word(Reader *reader, const char *name, const char *suffix)
{
    const Word *found = NULL;
    size_t length = strlen(name);
    for (Word *word = reader->words; word < reader->words + reader->count; word++) {
        if (strncmp(word->name, name, length) == 0 && strcmp(word->name + length, suffix) == 0) {
            word->is_used = true;
            found = word;
        }
    }
    return found;
}

static const Word *required_word(Reader *reader, const char *kind, const char *name)
{
    const Word *word = find_word(reader, name, "");
    if (!word)
        job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "the %s '%s' has no value: add %s=VALUE", kind, name,
                 name);
    return word;
}

static _Noreturn void fail_in_word(const Reader *reader, const Word *word, const char *reason)
{
    job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "'%.60s=%.60s': %s", word->name, word->value, reason);
}

static int64_t size_in(const Reader *reader, const Word *word)
{
    int64_t size;
    BenchError error;
    if (!bench_parse_integer(word->value, 0, INT64_C(1) << 40, &size, &error))
        fail_in_word(reader, word, error.message);
    return size;
}

static void sizes_in(const Reader *reader, const Word *word, int rank, int64_t *sizes)
{
    int count;
    BenchError error;
    if (bench_parse_sizes(word->value, sizes, rank, &count, &error) && count == rank)
        return;
    bench_set_error(&error, BENCH_BAD_INPUT, "expected %d number(s), joined by x", rank);
    fail_in_word(reader, word, error.message);
}

/* ---- Tensors ---- */

static int64_t declared_size(Reader *reader, const Symbol *tensor, int axis)
{
    const Graph *graph = reader->problem->graph;
    const char *size = tensor->sizes[axis];
    if (*size >= '0' && *size <= '9')
        return parse_literal(reader->job, size, XEJIT_S64);
    if (strcmp(size, "_") != 0)
        return size_in(reader, required_word(reader, "size", size));
    if (graph->views[tensor->position].rank != graph->dim_count)
        job_fail(reader->job, XEJIT_INVALID_ARGUMENT, "the tensor '%s' has no sizes: add %s.shape=SIZES",
                 tensor->name, tensor->name);
    return reader->problem->sizes[axis];
}

static void read_layout(Reader *reader, const Symbol *tensor)
{
    View view = reader->problem->graph->views[tensor->position];
    xejit_tensor *layout = &reader->problem->layouts[tensor->position];
    const Word *shape = find_word(reader, tensor->name, ".shape"),
               *tag = find_word(reader, tensor->name, ".tag");
    const Word *strided = find_word(reader, tensor->name, ".strides");
    int64_t sizes[XEJIT_MAX_RANK], strides[XEJIT_MAX_RANK];
    if (shape)
        sizes_in(reader, shape, view.rank, sizes);
    for (int axis = 0; !shape && axis < view.rank; axis++)
        sizes[axis] = declared_size(reader, tensor, axis);
    if (strided && tag)
        fail_in_word(reader, tag, "the tensor has strides too: expected one or the other");
    if (strided)
        sizes_in(reader, strided, view.rank, strides);
    char row_major[] = "abcdef";
    row_major[view.rank] = '\0';
    xejit_status status =
        strided ? xejit_tensor_init_strided(layout, view.type, view.rank, sizes, strides)
                : xejit_tensor_init(layout, view.type, view.rank, sizes, tag ? tag->value : row_major);
    if (status != XEJIT_SUCCESS)
        job_fail(reader->job, status, "the tensor '%s': %s", tensor->name, xejit_last_error());
    if (tag && (layout->any_layout || layout->block_count))
        fail_in_word(reader, tag, "expected a letter for each dimension, and no blocks");
}

static void read_fill(Reader *reader, FusedTensor *tensor)
{
    const Word *word = find_word(reader, tensor->name, ".fill");
    if (!word)
        return;
    if (strcmp(word->value, "any") == 0) {
        tensor->fill = FILL_ANY;
        return;
    }
    if (strcmp(word->value, "distinct") == 0) {
        tensor->fill = FILL_DISTINCT;
        return;
    }
    char *middle, *end = NULL;
    tensor->low = strtod(word->value, &middle);
    if (middle > word->value && *middle == ':')
        tensor->high = strtod(middle + 1, &end);
    if (!end || end == middle + 1 || *end ||
        !(-1e18 <= tensor->low && tensor->low <= tensor->high && tensor->high <= 1e18))
        fail_in_word(reader, word,
                     "expected LOW:HIGH, in order and within 1e18 of zero, or any, or distinct");
    tensor->fill = strpbrk(word->value, ".eE") ? FILL_REALS : FILL_INTEGERS;
}

/* By node: the least extent of the axes whose coordinates it feeds; INFINITY if only a mask; else 0. */
static double *find_steering(Job *job, const FusedProblem *problem, const bool *is_live)
{
    const Graph *graph = problem->graph;
    double *extents = JOB_NEW(job, double, graph->count);
    for (int value = graph->count - 1; value > 0; value--) {
        const Node *node = &graph->nodes[value];
        Value fed[XEJIT_MAX_RANK + 1] = {0};
        double limits[XEJIT_MAX_RANK + 1] = {0};
        if (node->op == NODE_LOAD || node->op == NODE_STORE) {
            int rank = coordinates_in(graph, node->operands[0], fed);
            for (int axis = 0; axis < rank; axis++)
                limits[axis] = fmax(1, (double)problem->layouts[node->number].sizes[axis]);
            fed[rank] = node->operands[1];
            limits[rank] = INFINITY;
        } else if (extents[value]) {
            for (int i = 0; i < 3; i++) {
                fed[i] = node->operands[i];
                limits[i] = extents[value];
            }
        }
        for (size_t i = 0; i < COUNT_OF(fed) && is_live[value]; i++)
            extents[fed[i]] = extents[fed[i]] ? fmin(extents[fed[i]], limits[i]) : limits[i];
    }
    return extents;
}

/* Indices are in range by default. */
static void find_uses(Job *job, FusedProblem *problem)
{
    const Graph *graph = problem->graph;
    for (int i = 0; i < graph->view_count; i++) {
        xejit_type type = problem->layouts[i].type;
        FusedTensor *tensor = &problem->tensors[i];
        tensor->fill = is_integer_type(type) ? FILL_INTEGERS : FILL_REALS;
        tensor->high = type == XEJIT_BOOL ? 1 : is_integer_type(type) ? 100 : 2;
        tensor->low = type == XEJIT_BOOL || is_unsigned_type(type) ? 0 : -tensor->high;
    }
    const bool *is_live = find_live_nodes(job, graph);
    const double *extents = find_steering(job, problem, is_live);
    for (int value = 1; value < graph->count; value++) {
        const Node *node = &graph->nodes[value];
        if (node->op == NODE_STORE)
            problem->tensors[node->number].is_stored = true;
        if (node->op != NODE_LOAD || !is_live[value])
            continue;
        FusedTensor *tensor = &problem->tensors[node->number];
        xejit_type type = problem->layouts[node->number].type;
        tensor->is_loaded = true;
        tensor->steers |= extents[value] > 0;
        if (extents[value] > 0 && isfinite(extents[value]) && is_integer_type(type) && type != XEJIT_BOOL) {
            tensor->low = 0;
            tensor->high =
                fmin(extents[value], ldexp(1, 8 * element_bytes(type) - !is_unsigned_type(type))) - 1;
        }
    }
}

void read_fused_problem(Job *job, const char *source, const char *text, const char *words,
                        FusedProblem *problem)
{
    xejit_status status = parse_fused(text, &problem->fused, &problem->symbols);
    if (status != XEJIT_SUCCESS)
        job_fail(job, status, "%s: %s", source, xejit_last_error());
    const Graph *graph = problem->graph = problem->fused->graph;
    Reader reader = {.job = job, .problem = problem};
    split_words(&reader, words);
    const Word *cores = find_word(&reader, "space", ".cores");
    problem->cores = cores ? (int)min_int64(size_in(&reader, cores), MAX_CORES) : -1;
    for (int i = 0; i < problem->symbols.count; i++) {
        const Symbol *symbol = &problem->symbols.items[i];
        if (symbol->kind == SYMBOL_DIMENSION)
            problem->sizes[symbol->position] = size_in(&reader, required_word(&reader, "size", symbol->name));
        if (symbol->kind == SYMBOL_SCALAR)
            problem->scalars[symbol->position] =
                parse_literal(job, required_word(&reader, "scalar", symbol->name)->value,
                              type_of_value(graph, symbol->value));
        if (symbol->kind == SYMBOL_TENSOR) {
            problem->tensors[symbol->position].name = symbol->name;
            read_layout(&reader, symbol);
        }
    }
    find_uses(job, problem);
    for (FusedTensor *tensor = problem->tensors; tensor < problem->tensors + graph->view_count; tensor++) {
        const Word *offset = find_word(&reader, tensor->name, ".offset");
        tensor->offset = offset ? size_in(&reader, offset) : 0;
        read_fill(&reader, tensor);
    }
    for (int i = 0; i < reader.count; i++)
        if (!reader.words[i].is_used)
            fail_in_word(
                &reader, &reader.words[i],
                "expected one of the kernel's sizes or scalars, or a tensor's .shape, .tag, .strides, "
                ".offset or .fill");
}

/* ---- Using a problem ---- */

xejit_op *create_fused_op(Job *job, xejit_engine *engine, const FusedProblem *problem)
{
    xejit_scalar scalars[XEJIT_MAX_FUSED_SCALARS];
    for (int i = 0; i < problem->graph->parameter_count; i++)
        scalars[i] = problem->graph->parameter_types[i] == XEJIT_F32
                         ? (xejit_scalar){.real = float_from_bits(problem->scalars[i])}
                         : (xejit_scalar){.integer = problem->scalars[i]};
    if (problem->cores >= 0)
        engine->cores = problem->cores;
    xejit_op *op;
    pass_on(job, xejit_fused_create(engine, problem->fused, problem->sizes, problem->layouts, scalars, &op));
    return op;
}

HostTensor *host_tensors_of(Job *job, const FusedProblem *problem)
{
    HostTensor *tensors = JOB_NEW(job, HostTensor, XEJIT_MAX_FUSED_TENSORS);
    for (int i = 0; i < problem->graph->view_count; i++) {
        memcpy(tensors[i].sizes, problem->layouts[i].sizes, sizeof tensors[i].sizes);
        memcpy(tensors[i].strides, problem->layouts[i].strides, sizeof tensors[i].strides);
    }
    return tensors;
}

double fused_bytes_moved(Job *job, const FusedProblem *problem)
{
    const Graph *graph = problem->graph;
    const bool *is_live = find_live_nodes(job, graph);
    const Dims *dims = find_varying_dims(job, graph, host_tensors_of(job, problem));
    double loads[XEJIT_MAX_FUSED_TENSORS] = {0}, stores[XEJIT_MAX_FUSED_TENSORS] = {0}, bytes = 0;
    for (int value = 1; value < graph->count; value++) {
        const Node *node = &graph->nodes[value];
        double points = is_live[value];
        for (int dim = 0; dim < graph->dim_count; dim++)
            points *= dims[value] >> dim & 1 ? (double)problem->sizes[dim] : 1;
        if (node->op == NODE_STORE)
            stores[node->number] += points;
        if (node->op == NODE_LOAD || (node->op == NODE_STORE && node->detail))
            loads[node->number] += points;
    }
    for (int i = 0; i < graph->view_count; i++) {
        const xejit_tensor *layout = &problem->layouts[i];
        double each = element_bytes(layout->type);
        double whole = fmin((double)count_elements(layout) * each, (double)xejit_tensor_bytes(layout));
        bytes += fmin(loads[i] * each, whole) + fmin(stores[i] * each, whole);
    }
    return bytes;
}

int64_t count_elements(const xejit_tensor *layout)
{
    int64_t count = 1;
    for (int axis = 0; axis < layout->rank; axis++)
        count *= layout->sizes[axis];
    return count;
}

int64_t offset_of_element(const xejit_tensor *layout, int64_t index)
{
    int64_t offset = 0;
    for (int axis = layout->rank - 1; axis >= 0; index /= layout->sizes[axis--])
        offset += index % layout->sizes[axis] * layout->strides[axis];
    return offset;
}
