/* Printing and parsing fused kernels. */
#include "runtime/fused_text.h"

#include "ir/graph_print.h"
#include "planner/text_file.h"
#include "runtime/error.h"

typedef struct Parsing {
    const char *text;
    Graph *graph;
    Symbols *symbols;
    int line_number;
} Parsing;

static void check_limit(Job *job, int count, int limit, const char *what)
{
    if (count > limit)
        job_fail(job, XEJIT_UNIMPLEMENTED, "fused kernels of over %d %s", limit, what);
}

static void parse_text(Job *job, void *context)
{
    Parsing *parsing = context;
    Graph *graph = parsing->graph;
    Lines lines = split_lines(job, parsing->text);
    if (!lines.count)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "the text is empty: expected a space, as in 'space row, column'");
    graph->dim_count = 0;
    for (int i = 0; i < lines.count; i++) {
        parsing->line_number = lines.items[i].number;
        parse_graph_line(graph, parsing->symbols, lines.items[i].entry);
        check_limit(job, graph->view_count, XEJIT_MAX_FUSED_TENSORS, "tensors");
        check_limit(job, graph->parameter_count, XEJIT_MAX_FUSED_SCALARS, "scalars");
        check_limit(job, graph->count, XEJIT_MAX_FUSED_STEPS, "steps");
    }
}

xejit_status parse_fused(const char *text, xejit_fused **fused, Symbols *symbols)
{
    xejit_status status = xejit_fused_begin(1, 0, fused);
    if (status != XEJIT_SUCCESS)
        return status;
    Parsing parsing = {text, (*fused)->graph, symbols, 1};
    status = job_try(&(*fused)->job, parse_text, &parsing);
    if (status != XEJIT_SUCCESS) {
        report(status, "line %d: %s", parsing.line_number, (*fused)->job.reason);
        xejit_fused_destroy(*fused);
        *fused = NULL;
    }
    return status;
}

xejit_status xejit_fused_parse(const char *text, xejit_fused **fused)
{
    REQUIRE_ARGUMENT(fused);
    *fused = NULL;
    REQUIRE_ARGUMENT(text);
    return parse_fused(text, fused, &(Symbols){0});
}

typedef struct Printing {
    const Graph *graph;
    const char **text;
} Printing;

static void print_text(Job *job, void *context)
{
    const Printing *printing = context;
    Text text = {.job = job};
    print_graph(&text, printing->graph);
    *printing->text = text.chars;
}

xejit_status xejit_fused_print(xejit_fused *fused, const char **text)
{
    REQUIRE_ARGUMENT(text);
    *text = NULL;
    REQUIRE_ARGUMENT(fused);
    if (fused->job.status != XEJIT_SUCCESS ||
        job_try(&fused->job, print_text, &(Printing){fused->graph, text}) != XEJIT_SUCCESS)
        return report(fused->job.status, "%s", fused->job.reason);
    return XEJIT_SUCCESS;
}
