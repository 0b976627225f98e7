TEST(double_arithmetic)
{
    OUT_D(0) = D(0) + D(2) * 0x1.234p-7;
    OUT_D(1) = fma(D(0), D(2), -D(4));
    OUT_D(2) = fmax(D(0), -fabs(D(2)));
    OUT_D(3) = floor(D(0)) + rint(D(2));
}

TEST(double_divide)
{
    OUT_D(0) = D(0) / D(2);
    OUT_D(1) = sqrt(fabs(D(4)));
}

TEST(double_conversions)
{
    OUT_D(0) = L(0);
    OUT_D(1) = UL(0);
    OUT_D(2) = (double)F(2) + I(3);
    OUT_L(3) = convert_long(D(4) * 0x1p50);
    OUT_F(8) = D(6);
    OUT_F(9) = convert_float_rtz(D(6));
    OUT(10) = convert_int_sat(D(8) * 0x1p29);
}

TEST(double_math_approx)
{
    OUT_F(0) = exp(D(0));
    OUT_F(1) = log(fabs(D(2)) + 0.01);
    OUT_F(2) = rsqrt(fabs(D(4)) + 0.01);
}
