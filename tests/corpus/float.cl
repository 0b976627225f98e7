TEST(float_arithmetic)
{
    OUT_F(0) = F(0) + F(1) * 0x1.234p-7f;
    OUT_F(1) = F(0) * F(1);
    OUT_F(2) = fma(F(0), F(1), -F(2));
    OUT_F(3) = -fabs(F(3)) - F(4);
    OUT_F(4) = copysign(F(0), F(1));
}

TEST(float_divide)
{
    OUT_F(0) = F(0) / F(1);
    OUT_F(1) = sqrt(fabs(F(2)));
    OUT_F(2) = 1 / F(3);
}

TEST(float_round)
{
    float halves = (I(1) >> 26) * 0.5f;
    OUT_F(0) = floor(F(0));
    OUT_F(1) = ceil(F(0));
    OUT_F(2) = trunc(F(0));
    OUT_F(3) = rint(halves);
    OUT_F(4) = round(halves);
}

TEST(float_select)
{
    float maybe_nan = U(2) & 1 ? NAN : F(2);
    OUT_F(0) = fmin(F(0), maybe_nan);
    OUT_F(1) = fmax(maybe_nan, F(1));
    OUT_F(2) = clamp(F(0), 0.0f, 1.0f);
    OUT_F(3) = F(3) > 0 ? F(4) : F(5);
    OUT(4) = (maybe_nan < F(0)) + 2 * !(maybe_nan >= F(0)) + 4 * isunordered(maybe_nan, F(0)) + 8 * (maybe_nan != F(2));
}

TEST(float_denormals)
{
    float tiny = as_float(U(0) & 0x80FFFFFF);
    OUT_F(0) = tiny * 0.375f;
    OUT_F(1) = tiny + as_float(U(1) & 0x807FFFFF);
    OUT(2) = (tiny > 0) + 2 * isnormal(tiny);
    OUT_F(3) = F(2) * 0x1p127f * 0.5f * F(3);
}

TEST(float_to_integer)
{
    float wide = F(0) * (1u << U(1) % 32);
    OUT(0) = convert_int_sat(wide);
    OUT(1) = convert_uint_sat(wide);
    OUT(2) = convert_int_rte(F(0) * 64);
    OUT(3) = convert_int_rtp(F(0)) + 256 * convert_int_rtn(F(1));
    OUT(4) = convert_char_sat_rte(F(2) * 32);
    OUT(5) = convert_ushort_sat(F(2) * 16384);
    OUT_L(3) = convert_long(wide * 1000);
    OUT_L(4) = convert_ulong_sat(wide * 0x1p31f);
}

TEST(integer_to_float)
{
    OUT_F(0) = I(0);
    OUT_F(1) = U(0);
    OUT_F(2) = convert_float_rtz(I(1));
    OUT_F(3) = convert_float_rtp(I(1));
    OUT_F(4) = convert_float_rtn(U(1));
    OUT_F(5) = L(2);
    OUT_F(6) = UL(2);
    OUT_F(7) = (char)U(4) + (float)(ushort)U(5);
}

TEST(half_storage)
{
    global half *halves = (global half *)&OUT(0);
    float wide = ldexp(F(0), (int)(U(1) % 44) - 28);
    ushort finite = U(2) & 0xBFFF;
    vstore_half(wide, 0, halves);
    vstore_half_rtz(wide, 1, halves);
    vstore_half_rtp(wide, 2, halves);
    vstore_half_rtn(wide, 3, halves);
    OUT_F(2) = vload_half(0, (half *)&finite);
}

/* A sum or product of halves, rounded first to float, still rounds rightly to half. */
TEST(half_arithmetic)
{
    ushort bits[2] = {U(0) & 0xCFFF, U(1) & 0xCFFF};
    global half *halves = (global half *)&OUT(0);
#ifdef SIMULATOR
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    half a = as_half(bits[0]), b = as_half(bits[1]);
#else
    float a = vload_half(0, (half *)bits), b = vload_half(1, (half *)bits);
#endif
    vstore_half((float)(a + b), 0, halves);
    vstore_half((float)(a * b), 1, halves);
    vstore_half((float)(a < b ? -a : b), 2, halves);
}

TEST(exponentials_approx)
{
    OUT_F(0) = exp(F(0));
    OUT_F(1) = log(fabs(F(1)) + 0.01f);
    OUT_F(2) = pow(fabs(F(2)) + 0.5f, F(3));
    OUT_F(3) = tanh(F(4));
}

TEST(trigonometry_approx)
{
    OUT_F(0) = sin(F(0));
    OUT_F(1) = atan2(F(1), F(2));
    OUT_F(2) = erf(F(3) / 4);
}

TEST(native_math_approx)
{
    float positive = fabs(F(0)) + 0.01f;
    OUT_F(0) = native_exp2(F(1));
    OUT_F(1) = native_log2(positive);
    OUT_F(2) = native_rsqrt(positive);
    OUT_F(3) = native_sqrt(positive);
    OUT_F(4) = native_recip(positive);
    OUT_F(5) = native_sin(F(2));
    OUT_F(6) = native_cos(F(2));
}

TEST(geometry_approx)
{
    float4 a = (float4)(F(0), F(1), F(2), F(3)) / 8, b = a.wzxy + 0.25f;
    OUT_F(0) = dot(a, b);
    OUT_F(1) = length(a);
    vstore4(cross(a, b), 1, &OUT_F(0));
    OUT_F(2) = smoothstep(-1.0f, 1.0f, a.x);
}

TEST(float_parts)
{
    int exponent;
    float whole;
    OUT_F(0) = frexp(F(0), &exponent);
    OUT(1) = exponent;
    OUT_F(2) = fract(F(1), &whole);
    OUT_F(3) = whole;
    OUT_F(4) = nextafter(F(2), F(3));
}
