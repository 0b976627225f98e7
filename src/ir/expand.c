#include "ir/expand.h"

Value expand_map(Graph *graph, int function, Value a, Value b, Value c)
{
    (void)graph, (void)function, (void)a, (void)b, (void)c;
    return 0;
}

Value expand_cast(Graph *graph, Value value, xejit_type type)
{
    (void)graph, (void)value, (void)type;
    return 0;
}

Value expand_reduce(Graph *graph, xejit_reduction reduction, Value value, Dims dims)
{
    (void)graph, (void)value, (void)reduction, (void)dims;
    return 0;
}

Value expand_scan(Graph *graph, Value value, Dims dims, bool is_exclusive)
{
    (void)graph, (void)value, (void)is_exclusive, (void)dims;
    return 0;
}
