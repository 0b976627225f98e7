/* The values in a fused kernel's tensors. Outputs get them too, since stores may add or be masked. */
#include "data.h"
#include "fused/problem.h"

#include <float.h>
#include <math.h>

static double fraction_of(uint64_t draw)
{
    return (double)(draw >> 11) * 0x1p-53;
}

/* Special values are rare enough to leave many short rows without one. */
static int64_t any_float(uint64_t draw)
{
    static const float special[] = {0,        -0.0F,     1,        -1,       0.5F,     -2.5F,
                                    INFINITY, -INFINITY, NAN,      FLT_MAX,  -FLT_MAX, FLT_MIN,
                                    1e-40F,   0x1p31F,   -0x1p31F, 0x1p32F,  0x1p63F,  -0x1p63F,
                                    0x1p64F,  65520,     255.5F,   0x1p-25F, 88.75F,   -104};
    uint64_t rest = bench_hash(draw);
    if (draw % 16 == 0)
        return bits_from_float(special[rest % COUNT_OF(special)]);
    return bits_from_float((float)ldexp(2 * fraction_of(draw) - 1, (int)(rest % 24) - 10));
}

/* Of every length, and often next to a power of two. */
static int64_t any_integer(uint64_t draw, int width)
{
    uint64_t bits = bench_hash(draw);
    int length = (int)((draw >> 8) % (uint64_t)width);
    switch (draw % 4) {
    case 0: return (int64_t)bits;
    case 1: return (int64_t)((UINT64_C(1) << length) + bits % 3 - 1);
    case 2: return (int64_t)(bits % 7) - 3;
    default: return (int64_t)bits >> (63 - length);
    }
}

/* Steps of a large prime meet every whole number of the range before they repeat one. */
static int64_t distinct_element(const FusedTensor *tensor, xejit_type type, int64_t index)
{
    const uint64_t prime = 2654435761;
    uint64_t span = (uint64_t)(tensor->high - tensor->low) + 1;
    int64_t value = (int64_t)tensor->low + (int64_t)((uint64_t)index * prime % span);
    return is_integer_type(type) ? value : bits_from_float((float)value);
}

/* As a value of the type that the tensor loads as. */
static int64_t draw_element(const FusedTensor *tensor, xejit_type type, uint64_t draw)
{
    if (tensor->fill == FILL_ANY && type == XEJIT_BOOL)
        return (int64_t)(draw & 1);
    if (tensor->fill == FILL_ANY)
        return is_integer_type(type) ? any_integer(draw, 8 * element_bytes(type)) : any_float(draw);
    bool is_whole = tensor->fill == FILL_INTEGERS;
    double value = tensor->low + fraction_of(draw) * (tensor->high - tensor->low + is_whole);
    value = is_whole ? floor(value) : value;
    return type == XEJIT_BOOL      ? value != 0
           : is_integer_type(type) ? (int64_t)value
                                   : bits_from_float((float)value);
}

void fill_fused_tensor(const FusedProblem *problem, int position, void *elements)
{
    const xejit_tensor *layout = &problem->layouts[position];
    int64_t count = count_elements(layout), bytes = element_bytes(layout->type);
    uint64_t seed = bench_hash((uint64_t)(count * XEJIT_MAX_FUSED_TENSORS + position));
    const FusedTensor *tensor = &problem->tensors[position];
    for (int64_t i = 0; i < count; i++)
        write_element(layout->type, (char *)elements + offset_of_element(layout, i) * bytes,
                      tensor->fill == FILL_DISTINCT
                          ? distinct_element(tensor, layout->type, i)
                          : draw_element(tensor, layout->type, bench_hash(seed + (uint64_t)i)));
}
