TEST(if_else)
{
    if (U(0) & 1) {
        OUT(0) = U(1);
    } else {
        OUT(1) = U(2);
        if (U(0) & 2)
            OUT(2) = U(3) / seven;
    }
}

TEST(nested_branches)
{
    if (U(0) & 1) {
        if (U(0) & 2)
            OUT(U(1) % 4) = 1;
        else if (U(0) & 4)
            OUT(4) = U(U(2) % 16);
        OUT(5) = 2;
    } else if (U(0) % 64 == 2) {
        OUT(6) = U(4);
    } else if (seven > 8) {
        OUT(7) = 3;
    }
    OUT(8) = 4;
}

TEST(early_return)
{
    if (U(0) % 3 == 0 || ID / 32 == 1)
        return;
    OUT(0) = U(1);
    if (U(1) & 1)
        return;
    OUT(1) = U(2);
}

TEST(uniform_loop)
{
    uint hash = 0;
    for (int i = 0; i < 2 * seven; i++)
        hash = hash * 31 + U(i);
    OUT(0) = hash;
}

TEST(collatz)
{
    uint steps = 0;
    for (uint n = U(0) % 1000 + 1; n != 1; steps++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    OUT(0) = steps;
}

TEST(break_continue)
{
    for (uint i = 0; i < 16; i++) {
        if (U(i) % 3 == 0)
            continue;
        if (U(i) % 11 == 0)
            break;
        OUT(i) = i + 1;
    }
}

TEST(nested_loops)
{
    uint sum = 0;
    for (uint i = 0; i < U(0) % 6; i++) {
        uint j = 0;
        do {
            sum += U(j) >> i;
            if (sum % 29 == 0)
                goto done;
        } while (++j < U(i + 1) % 9);
        OUT(i + 1) = sum;
    }
    sum++;
done:
    OUT(0) = sum;
}

TEST(switch_cases)
{
    switch (U(0) % 9) {
    case 0: OUT(0) = U(1); break;
    case 1: OUT(1) = U(2); /* falls through */
    case 2: OUT(2) = U(3) * 3; break;
    case 4:
    case 5: return;
    case 7: OUT(U(4) % 8) = 7; break;
    default: OUT(3) = 1;
    }
    OUT(9) = 9;
}

TEST(greatest_common_divisor)
{
    uint a = U(0) % 5000 * 6, b = U(1) % 5000 * 4;
    while (b) {
        uint rest = a % b;
        a = b;
        b = rest;
    }
    OUT(0) = a;
}

TEST(mandelbrot)
{
    float2 c = (float2)(F(0), F(1)) * 0.125f, z = 0;
    uint steps = 0;
    for (; steps < 40 && z.x * z.x + z.y * z.y < 4; steps++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    OUT(0) = steps;
}

__attribute__((noinline)) uint digit_sum(uint value, uint base)
{
    if (value % 5 == 0)
        return 100;
    uint sum = 0;
    for (; value; value /= base)
        sum += value % base;
    return sum;
}

__attribute__((noinline)) uint digital_root(uint value)
{
    return value & 1 ? digit_sum(digit_sum(value, 10), 10) : value >> 3;
}

TEST(calls)
{
    OUT(0) = digit_sum(U(0), seven);
    if (U(1) & 1)
        OUT(1) = digital_root(U(2));
    OUT(2) = digital_root(U(3));
}
