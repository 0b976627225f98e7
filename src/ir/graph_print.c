#include "ir/graph_print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ir/c_locale.h"
#include "ir/interpret.h"

typedef struct Printer {
    Text *text;
    const Graph *graph;
    Value *numbers; /* by node: the number in its name */
    bool is_tiled;
    int depth;
} Printer;

/* With the fewest digits that read back as the same float. */
static void print_float(Text *text, int64_t bits)
{
    float value = float_from_bits(bits);
    if (isnan(value)) {
        if (bits == bits_from_float(NAN))
            text_append(text, "nan");
        else
            text_append(text, "bitcast(u32(%#" PRIx64 "), f32)", bits);
        return;
    }
    char digits[32];
    locale_t programs = uselocale(new_c_locale(text->job));
    for (int precision = 6; precision <= 9; precision++) {
        char format[] = {'%', '.', (char)('0' + precision), 'g', '\0'};
        strfromf(digits, sizeof digits, format, value);
        if (strtof(digits, NULL) == value)
            break;
    }
    freelocale(uselocale(programs));
    text_append(text, "%s%s", digits, strpbrk(digits, ".ei") ? "" : ".0");
}

static void print_constant(Text *text, const Node *node, bool needs_type)
{
    if (node->type == XEJIT_BOOL) {
        text_append(text, "%s", node->number ? "true" : "false");
        return;
    }
    needs_type |= node->type != XEJIT_F32 && node->type != XEJIT_S32;
    if (needs_type)
        text_append(text, "%s(", element_type_names[node->type]);
    if (node->type == XEJIT_F32)
        print_float(text, node->number);
    else
        text_append(text, node->type == XEJIT_U64 ? "%" PRIu64 : "%" PRId64, node->number);
    if (needs_type)
        text_append(text, ")");
}

static void print_dims(Text *text, Dims dims)
{
    text_append(text, "[");
    for (int dim = 0; dim < MAX_DIMS; dim++)
        if (dims >> dim & 1)
            text_append(text, "d%d%s", dim, dims >> (dim + 1) ? ", " : "");
    text_append(text, "]");
}

/* These get no line of their own. */
static bool is_printed_in_place(const Node *node)
{
    return node->op == NODE_CONSTANT || node->op == NODE_PARAMETER || node->op == NODE_INDEX ||
           node->op == NODE_SIZE || node->op == NODE_EXTENT || node->op == NODE_RANGE || node->op == NODE_AT;
}

static void print_value(const Printer *printer, Value value)
{
    Text *text = printer->text;
    const Node *node = node_of(printer->graph, value);
    switch (node->op) {
    case NODE_CONSTANT: print_constant(text, node, false); break;
    case NODE_PARAMETER: text_append(text, "s%d", (int)node->number); break;
    case NODE_INDEX: text_append(text, "d%d", node->detail); break;
    case NODE_SIZE: text_append(text, "size(d%d)", node->detail); break;
    case NODE_EXTENT: text_append(text, "extent(t%d, %d)", (int)node->number, node->detail); break;
    case NODE_RANGE:
        text_append(text, "range(");
        print_value(printer, node->operands[0]);
        if (node->detail != NO_DIM)
            text_append(text, ", d%d", node->detail);
        text_append(text, ")");
        break;
    case NODE_AT:
        if (node->operands[0]) {
            print_value(printer, node->operands[0]);
            text_append(text, ", ");
        }
        print_value(printer, node->operands[1]);
        break;
    default: text_append(text, "v%u", printer->numbers[value]); break;
    }
}

static void print_access(const Printer *printer, const Node *node)
{
    Value list = node->operands[0], mask = node->operands[1];
    text_append(printer->text, "t%d%s", (int)node->number, list || mask ? "[" : "");
    if (list)
        print_value(printer, list);
    if (mask) {
        text_append(printer->text, "%sif ", list ? " " : "");
        print_value(printer, mask);
    }
    text_append(printer->text, "%s", list || mask ? "]" : "");
}

static const char *callee_of(const Node *node)
{
    switch (node->op) {
    case NODE_MAP: return functions[node->detail].name;
    case NODE_CAST: return element_type_names[node->detail];
    case NODE_BITCAST: return "bitcast";
    case NODE_HALF: return node->detail ? "high_half" : "low_half";
    case NODE_ELTWISE: return "eltwise";
    case NODE_REDUCE: return reduction_names[node->detail];
    case NODE_SCAN: return node->detail ? "exclusive_prefix_sum" : "prefix_sum";
    case NODE_CARRY: return "carry";
    case NODE_LOOP: return "loop";
    default: return "group";
    }
}

static void print_call(const Printer *printer, const Node *node)
{
    Text *text = printer->text;
    text_append(text, "%s(", callee_of(node));
    for (int i = 0; i < 3 && node->operands[i]; i++) {
        const Node *operand = node_of(printer->graph, node->operands[i]);
        text_append(text, "%s", i ? ", " : "");
        /* `f32(1)` would read back as a constant, and not as a cast. */
        if (node->op == NODE_CAST && operand->op == NODE_CONSTANT)
            print_constant(text, operand, true);
        else
            print_value(printer, node->operands[i]);
    }
    if (node->op == NODE_GROUP)
        text_append(text, "%d", node->detail);
    if (node->op == NODE_ELTWISE)
        text_append(text, ", recipe %d", node->detail);
    if (node->op == NODE_BITCAST)
        text_append(text, ", %s", element_type_names[node->type]);
    if (printer->is_tiled && (node->op == NODE_REDUCE || node->op == NODE_SCAN)) {
        text_append(text, ", ");
        print_dims(text, (Dims)node->number);
    }
    text_append(text, ")");
}

static void print_step(Printer *printer, Value value)
{
    Text *text = printer->text;
    const Node *node = node_of(printer->graph, value);
    size_t start = text->length;
    printer->depth -= node->op == NODE_END;
    text_append(text, "%*s", 4 * printer->depth, "");
    printer->depth += node->op == NODE_LOOP;
    if (node->op == NODE_END) {
        text_append(text, "end");
    } else if (node->op == NODE_NEXT) {
        text_append(text, "next v%u = ", printer->numbers[node->operands[0]]);
        print_value(printer, node->operands[1]);
    } else if (node->op == NODE_PREFETCH) {
        text_append(text, "prefetch ");
        print_access(printer, node);
    } else if (node->op == NODE_STORE) {
        print_access(printer, node);
        text_append(text, " %s= ", node->detail ? "+" : "");
        print_value(printer, node->operands[2]);
    } else {
        text_append(text, "v%u = ", printer->numbers[value]);
        (node->op == NODE_LOAD ? print_access : print_call)(printer, node);
    }
    if (printer->is_tiled && node->type) {
        int width = (int)(text->length - start);
        text_append(text, "%*s # %s", width < 56 ? 56 - width : 0, "", element_type_names[node->type]);
        print_dims(text, node->dims);
    }
    text_append(text, "\n");
}

static void print_declarations(const Printer *printer)
{
    static const char *const places[] = {"whole", "columns", "rows", "threads"};
    Text *text = printer->text;
    const Graph *graph = printer->graph;
    text_append(text, "%s", printer->is_tiled ? "tile" : "space");
    for (int dim = 0; dim < graph->dim_count; dim++) {
        const Dimension *dimension = &graph->dimensions[dim];
        text_append(text, "%s %sd%d", dim ? "," : "", graph->reduced >> dim & 1 ? "reduce " : "", dim);
        if (printer->is_tiled)
            text_append(text, " = %d %s", dimension->extent, places[dimension->place]);
    }
    for (int i = 0; i < graph->view_count; i++) {
        const View *view = &graph->views[i];
        text_append(text, "\ntensor t%d: %s[", i, element_type_names[view->type]);
        for (int axis = 0; axis < view->rank; axis++)
            text_append(text, "%s_", axis ? ", " : "");
        text_append(text, "]%s%s", view->is_transposed ? " transposed" : "",
                    view->is_reread ? " reread" : "");
    }
    for (int i = 0; i < graph->parameter_count; i++)
        text_append(text, "\nscalar s%d: %s", i, element_type_names[graph->parameter_types[i]]);
    text_append(text, "%s\n\n", graph->reports_faults ? "\nreport faults" : "");
}

void print_graph(Text *text, const Graph *graph)
{
    Printer printer = {text, graph, JOB_NEW(text->job, Value, graph->count),
                       .is_tiled = graph->is_primitive || graph->dimensions[0].extent};
    const bool *is_live = find_live_nodes(text->job, graph);
    print_declarations(&printer);
    Value named = 0;
    for (Value value = 1; value < (Value)graph->count; value++) {
        const Node *node = node_of(graph, value);
        if (!is_live[value] || is_printed_in_place(node))
            continue;
        named += node->op != NODE_STORE;
        printer.numbers[value] = printer.is_tiled ? value : named;
        print_step(&printer, value);
    }
    for (int axis = 0; axis < MAX_GRID; axis++) {
        if (!graph->grid[axis])
            continue;
        text_append(text, "groups(%d) = ", axis);
        print_value(&printer, graph->grid[axis]);
        text_append(text, "\n");
    }
}
