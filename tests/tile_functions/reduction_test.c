/* Expanded reductions and scans, against the same graph left whole. The interpreter runs both. */
#include <math.h>

#include "formula.h"

enum { INCLUSIVE_SCAN = XEJIT_REDUCE_COUNT, EXCLUSIVE_SCAN, LONGEST_TILE = 1 << 16 };

/* Where a pair's halves come from. One that is the same all along the tile is not reduced. */
typedef enum Halves { BOTH_VARY, SIGN_EXTENDED, HIGH_IS_FIXED, LOW_IS_FIXED, HALVES_COUNT } Halves;

typedef struct Case {
    int operation;
    xejit_type type;
    Halves halves;
    int64_t length;
} Case;

static Value build_operand(Graph *graph, const Case *test)
{
    Value low = build_load(graph, 0, NULL, 0), high = build_load(graph, 1, NULL, 0);
    xejit_type type = test->type;
    if (type == XEJIT_BOOL)
        return build_binary(graph, XEJIT_FN_EQ, low, build_constant(graph, XEJIT_U32, 1));
    if (type == XEJIT_F32)
        return build_bitcast(graph, low, type);
    if (test->halves == SIGN_EXTENDED)
        return build_cast(graph, build_bitcast(graph, low, XEJIT_S32), type);
    Value fixed = build_constant(graph, XEJIT_U32, 0x9ABCDEF1);
    low = build_cast(graph, test->halves == LOW_IS_FIXED ? fixed : low, type);
    high = build_cast(graph, test->halves == HIGH_IS_FIXED ? fixed : high, type);
    return build_binary(graph, XEJIT_FN_OR, low,
                        build_binary(graph, XEJIT_FN_SHIFT_LEFT, high, build_constant(graph, type, 32)));
}

/* Tensors 0 and 1 hold the operand's halves, and 2 and 3 the result's. */
static Graph *build_case(Job *job, const Case *test, bool is_primitive)
{
    Graph *graph = new_graph(job, is_primitive);
    graph->dim_count = graph->reduced = 1;
    graph->dimensions[0].extent = is_primitive ? (int32_t)test->length : 0;
    for (int view = 0; view < 4; view++)
        add_view(graph, XEJIT_U32, 1);
    Value x = build_operand(graph, test);
    x = test->operation < INCLUSIVE_SCAN ? build_reduce(graph, test->operation, x, 1)
                                         : build_scan(graph, x, 1, test->operation == EXCLUSIVE_SCAN);
    /* A NaN's payload is free, and so is which of two zeros wins. */
    if (test->type == XEJIT_F32) {
        x = build_binary(graph, XEJIT_FN_ADD, x, build_float(graph, 0));
        x = build_where(graph, build_unary(graph, XEJIT_FN_ISNAN, x), build_float(graph, NAN), x);
        x = build_bitcast(graph, x, XEJIT_U32);
    }
    x = build_cast(graph, x, XEJIT_U64);
    build_store(graph, 2, NULL, 0, x, false);
    build_store(graph, 3, NULL, 0,
                build_binary(graph, XEJIT_FN_SHIFT_RIGHT, x, build_constant(graph, XEJIT_U64, 32)), false);
    return graph;
}

static void check_nodes(Job *job, const Graph *graph)
{
    const bool *is_live = find_live_nodes(job, graph);
    for (int value = 1; value < graph->count; value++) {
        const Node *node = &graph->nodes[value];
        bool combines = node->op == NODE_REDUCE || node->op == NODE_SCAN;
        if (is_live[value] &&
            (!is_primitive_node(graph, node) || (combines && !dims_of(graph, node->operands[0]))))
            ck_abort_msg("node %d, of kind %d and detail %d, is not primitive", value, node->op,
                         node->detail);
    }
}

static void check_case(Random *random, const Case *test)
{
    static const float specials[] = {NAN, -NAN, INFINITY, -INFINITY, 0, -0.0F};
    Job job = {0};
    int64_t length = test->length;
    uint32_t *operand = JOB_NEW(&job, uint32_t, 2 * length), *results[2];
    for (int64_t i = 0; i < 2 * length; i++)
        operand[i] = length == LONGEST_TILE ? UINT32_MAX
                     : test->type == XEJIT_F32 && random_one_in(random, 4)
                         ? (uint32_t)bits_from_float(specials[random_below(random, COUNT_OF(specials))])
                     : i >= length && random_one_in(random, 2) ? operand[length]
                                                               : (uint32_t)draw_integer(random, XEJIT_U32);
    for (int is_primitive = 0; is_primitive < 2; is_primitive++) {
        Graph *graph = build_case(&job, test, is_primitive);
        if (is_primitive)
            check_nodes(&job, graph);
        uint32_t *result = results[is_primitive] = JOB_NEW(&job, uint32_t, 2 * length);
        HostTensor tensors[4];
        for (int i = 0; i < 4; i++)
            tensors[i] = (HostTensor){(i < 2 ? operand : result) + i % 2 * length, {length}, {1}};
        interpret_graph(&(Interpreter){.job = &job, .graph = graph, .sizes = &length, .tensors = tensors});
    }
    for (int64_t i = 0; i < 2 * length; i++)
        if (results[0][i] != results[1][i])
            ck_abort_msg("operation %d of %d %s, with halves %d: word %d is %#x, expected %#x",
                         test->operation, (int)length, element_type_names[test->type], test->halves, (int)i,
                         results[1][i], results[0][i]);
    job_release(&job);
}

START_TEST(pairs_reduce_and_scan_exactly)
{
    static const int operations[] = {XEJIT_REDUCE_SUM, XEJIT_REDUCE_MIN, XEJIT_REDUCE_MAX, INCLUSIVE_SCAN,
                                     EXCLUSIVE_SCAN};
    Random random = {1};
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        for (int trial = 0; trial < 400; trial++)
            check_case(&random, &(Case){operations[i], RANDOM_OF(&random, XEJIT_S64, XEJIT_U64),
                                        trial % HALVES_COUNT, 1 << random_below(&random, 6)});
        check_case(&random, &(Case){operations[i], XEJIT_U64, BOTH_VARY, LONGEST_TILE});
    }
}
END_TEST

START_TEST(float_extremes_keep_nan_and_any_finds_one)
{
    Random random = {2};
    for (int trial = 0; trial < 1000; trial++) {
        int length = 2 << random_below(&random, 4);
        check_case(&random,
                   &(Case){trial % 2 ? XEJIT_REDUCE_MIN : XEJIT_REDUCE_MAX, XEJIT_F32, BOTH_VARY, length});
        check_case(&random, &(Case){XEJIT_REDUCE_ANY, XEJIT_BOOL, BOTH_VARY, length});
    }
}
END_TEST

TCase *reduction_tests(void)
{
    TCase *tests = tcase_create("reductions");
    tcase_add_test(tests, pairs_reduce_and_scan_exactly);
    tcase_add_test(tests, float_extremes_keep_nan_and_any_finds_one);
    return tests;
}
