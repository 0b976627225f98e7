#include "operands.h"

#include <float.h>
#include <math.h>

#include "ir/interpret.h"

/* Each comes with both signs. 0x1.f37c8ap95 is the float nearest to a multiple of pi / 2. */
static const float specials[] = {0,
                                 0.5F,
                                 1,
                                 2,
                                 3,
                                 4,
                                 10,
                                 FLT_MIN,
                                 FLT_MAX,
                                 0x1p-149F,
                                 0x1p-64F,
                                 0x1p64F,
                                 0x1p24F,
                                 0x1.fffffep23F,
                                 0x1.fffffep-1F,
                                 0x1.000002p0F,
                                 88.72283F,
                                 89.41598F,
                                 0x1.f37c8ap95F,
                                 INFINITY,
                                 NAN};
enum { SPECIAL_COUNT = 2 * COUNT_OF(specials) };

static float special(int index)
{
    return index % 2 ? -specials[index / 2] : specials[index / 2];
}

static float nudge(Random *random, float x)
{
    int reach = 1 << random_below(random, 22);
    return float_from_bits(bits_from_float(x) + random_below(random, 2 * reach + 1) - reach);
}

static double draw_between(Random *random, double low, double high)
{
    return low + (high - low) * ldexp((double)(random_bits(random) >> 11), -53);
}

/* A whole number of up to `bits` bits. */
static float draw_whole(Random *random, int bits)
{
    return (float)(1 + random_below(random, (1 << (1 + random_below(random, bits))) - 1));
}

static float draw_float(Random *random)
{
    float sign = (float)RANDOM_OF(random, -1, 1);
    switch (random_below(random, 8)) {
    case 0: return float_from_bits((int64_t)random_bits(random));
    case 1: return nudge(random, special(random_below(random, SPECIAL_COUNT)));
    case 2: return sign * nudge(random, draw_whole(random, 6) / 4);
    case 3: return sign * (float)(draw_whole(random, 20) * M_PI_2);
    case 4: return sign * draw_whole(random, 24);
    case 5: return sign * (float)exp2(draw_between(random, -26, 26));
    default: return sign * (float)draw_between(random, 0, RANDOM_OF(random, 1, 1, 2, 4, 11, 110));
    }
}

/* Operands whose result is in range or exact, which independent ones seldom are. */
static void relate_operands(Random *random, xejit_function function, float x[2])
{
    int scale = random_below(random, 277) - 149;
    bool is_exact = random_one_in(random, 2);
    if (function == XEJIT_FN_POW && is_exact) {
        x[1] = draw_whole(random, 4) * (float)RANDOM_OF(random, 1, 1, -1);
        x[0] = ldexpf(draw_whole(random, 24 / (int)fabsf(x[1])), scale / (int)x[1]) *
               (float)RANDOM_OF(random, 1, -1);
    } else if (function == XEJIT_FN_POW) {
        x[0] = fabsf(x[0]);
        x[1] = (float)(draw_between(random, -150, 129) / log2f(x[0]));
    } else if (function == XEJIT_FN_SQRT) {
        float root = ldexpf(draw_whole(random, 12), scale / 2);
        x[0] = root * root;
    } else if (is_exact) {
        int bits = 1 + random_below(random, 23);
        x[1] = ldexpf(draw_whole(random, bits), random_below(random, 277) - 149);
        x[0] = x[1] * ldexpf(draw_whole(random, 24 - bits), scale);
    } else {
        x[0] = x[1] * (random_one_in(random, 2) ? draw_whole(random, 24) : draw_float(random));
    }
}

void draw_operands(Random *random, xejit_function function, int trial, int64_t operands[3])
{
    float x[3];
    for (int i = 0; i < 3; i++)
        x[i] = draw_float(random);
    if (trial < SPECIAL_COUNT * SPECIAL_COUNT) {
        x[0] = special(trial % SPECIAL_COUNT);
        x[1] = special(trial / SPECIAL_COUNT);
    } else if ((functions[function].operand_count == 2 || function == XEJIT_FN_SQRT) && trial % 2) {
        relate_operands(random, function, x);
    }
    for (int i = 0; i < 3; i++)
        operands[i] = i < functions[function].operand_count ? bits_from_float(x[i]) : 0;
}

int64_t draw_integer(Random *random, xejit_type type)
{
    int shift = random_below(random, 8 * element_bytes(type));
    uint64_t bits = random_bits(random);
    switch (random_below(random, 5)) {
    case 0: bits %= 70; break;
    case 1: bits = (UINT64_C(1) << shift) + bits % 3 - 1; break;
    case 2: bits = (UINT64_C(1) << RANDOM_OF(random, 0, 31, 32, 63)) + bits % 3 - 1; break;
    case 3: bits >>= 63 - shift; break;
    default: break;
    }
    return wrap_to(type, (int64_t)(random_one_in(random, 3) ? 0 - bits : bits));
}

/* Rounding goes wrong at a tie, or one bit away from it. */
static int64_t draw_beside_tie(Random *random, xejit_type type)
{
    int shift = random_below(random, 40);
    uint64_t tie = (random_bits(random) >> 39 | 1 << 24 | 1) << shift;
    uint64_t bits = tie + ((uint64_t)RANDOM_OF(random, -1, 0, 1) << random_below(random, shift + 1));
    return wrap_to(type, (int64_t)(random_one_in(random, 2) ? 0 - bits : bits));
}

int64_t draw_for_cast(Random *random, xejit_type type)
{
    static const float specials[] = {NAN,    INFINITY, -INFINITY, -0.0F, 0.75F,
                                     -0.75F, 0x1p64F,  -0x1p64F,  1e-45F};
    if (type != XEJIT_F32)
        return random_one_in(random, 2) ? draw_beside_tie(random, type) : draw_integer(random, type);
    switch (random_below(random, 4)) {
    case 0: return bits_from_float(specials[random_below(random, COUNT_OF(specials))]);
    case 1: return wrap_to(type, (int64_t)random_bits(random));
    default: return bits_from_float((float)draw_integer(random, XEJIT_S64)) ^ RANDOM_OF(random, 0, 0, 1);
    }
}
