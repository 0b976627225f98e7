/* Random numbers from Philox 4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"). */
#include "ir/expand_float.h"

/* The key is the seed, and the counter's last two words are 0. Returns the first two words. */
static Expr philox(Expr seed, Expr counter)
{
    Expr key[2] = {low_half(seed), high_half(seed)}, zero = constant_like(key[0], 0);
    Expr words[4] = {low_half(counter), high_half(counter), zero, zero};
    Expr multipliers[2] = {constant_like(zero, 0xD2511F53), constant_like(zero, 0xCD9E8D57)};
    for (int round = 0; round < 10; round++) {
        Expr first = words[0], third = words[2];
        words[0] = bit_xor(multiply_high(third, multipliers[1]), bit_xor(words[1], key[0]));
        words[1] = mul(third, multipliers[1]);
        words[2] = bit_xor(multiply_high(first, multipliers[0]), bit_xor(words[3], key[1]));
        words[3] = mul(first, multipliers[0]);
        key[0] = add(key[0], K(0x9E3779B9));
        key[1] = add(key[1], K(0xBB67AE85));
    }
    return pair(XEJIT_S64, words[0], words[1]);
}

static Expr uniform(Expr word)
{
    return mul(cast(shr(word, K(8)), XEJIT_F32), K(0x1p-24));
}

Expr expand_random(int function, Expr seed, Expr counter)
{
    Expr bits = philox(seed, counter);
    if (function == XEJIT_FN_RANDOM_BITS)
        return bits;
    Expr first = uniform(low_half(bits));
    if (function == XEJIT_FN_RANDOM_UNIFORM)
        return first;
    /* Box and Muller's transform, where cos(2 pi u) = sin(pi (|2 u - 1| - 1/2)). */
    Expr radius = rough_sqrt(mul(unary(XEJIT_FN_LOG, add(first, K(0x1p-24))), K(-2)));
    return mul(radius, sin_pi(sub(magnitude(mad(uniform(high_half(bits)), K(2), K(-1))), K(0.5))));
}
