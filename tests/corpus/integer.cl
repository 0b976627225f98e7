TEST(add_subtract)
{
    OUT(0) = U(0) + U(1);
    OUT(1) = U(0) - U(1) + U(2);
    OUT(2) = -U(3) - seven;
    OUT(3) = abs(I(0));
    OUT(4) = abs_diff(I(0) >> 1, I(1) >> 1);
    OUT(5) = hadd(U(0), U(1));
    OUT(6) = rhadd(I(0), I(1));
}

TEST(multiply)
{
    OUT(0) = U(0) * U(1);
    OUT(1) = mul_hi(U(0), U(1));
    OUT(2) = mul_hi(I(2), I(3));
    OUT(3) = mad24(I(0) >> 18, I(1) >> 18, seven);
    OUT(4) = U(0) * 40503u + U(1) * seven;
    OUT_L(3) = (ulong)U(0) * U(1);
    OUT_L(4) = (long)I(0) * I(1);
}

TEST(divide)
{
    uint divisor = U(1) >> U(2) % 31 | 2;
    OUT(0) = U(0) / divisor;
    OUT(1) = U(0) % divisor;
    OUT(2) = (I(0) >> 1) / (int)divisor;
    OUT(3) = (I(0) >> 1) % (int)divisor;
    OUT(4) = U(3) / 7 + I(4) / 10;
    OUT(5) = U(3) % seven;
}

TEST(saturate)
{
    OUT(0) = add_sat(I(0), I(1));
    OUT(1) = add_sat(U(0), U(1));
    OUT(2) = sub_sat(I(0), I(1));
    OUT(3) = sub_sat(U(0), U(1));
    OUT(4) = add_sat((char)U(0), (char)U(1));
    OUT(5) = sub_sat((ushort)U(0), (ushort)U(1));
    OUT(6) = mad_sat((short)U(0), (short)(char)U(1), (short)U(2));
    OUT(7) = convert_uchar_sat(I(0) >> 22);
    OUT(8) = convert_short_sat(U(0) >> 16);
    OUT(9) = convert_int_sat(L(0) >> 31);
}

TEST(logic)
{
    OUT(0) = (U(0) & U(1)) | (~U(2) & U(3));
    OUT(1) = U(0) ^ U(1) ^ ~U(2);
    OUT(2) = bitselect(U(0), U(1), U(2));
    OUT(3) = ~(U(4) | U(5));
    OUT(4) = (I(0) > 0 && I(1) < 0) || (U(2) & 4);
}

TEST(shift)
{
    OUT(0) = U(0) << U(1);
    OUT(1) = U(0) >> U(1);
    OUT(2) = I(0) >> U(1);
    OUT(3) = rotate(U(0), U(1));
    OUT(4) = rotate((ushort)U(0), (ushort)U(1));
    OUT(5) = rotate((uchar)U(0), (uchar)U(1));
    OUT(6) = U(2) >> 5 & 0x3FF;
    OUT(7) = (int)(U(2) << 7) >> 19;
}

TEST(count_bits)
{
    uint value = U(0) >> U(1) % 32 >> 1;
    OUT(0) = clz(value);
    OUT(1) = popcount(U(2));
    OUT(2) = clz((ushort)value) + 64 * clz((uchar)value);
    OUT(3) = clz(UL(0) >> U(3) % 64);
    OUT(4) = popcount(UL(4)) + 128 * popcount((char)U(6));
}

TEST(compare)
{
    OUT(0) = (U(0) < U(1)) + 2 * (I(0) < I(1)) + 4 * (U(0) % 3 == U(1) % 3) + 8 * ((short)U(0) >= (char)U(1));
    OUT(1) = min(U(0), U(1));
    OUT(2) = max(I(0), I(1));
    OUT(3) = clamp(I(2), -1000000000, 1000000000);
    OUT(4) = select(U(0), U(1), U(2) & 1);
}

TEST(bytes)
{
    char4 a = as_char4(U(0)), b = as_char4(U(1));
    OUT(0) = as_uint(a + b);
    OUT(1) = as_uint(a * b);
    OUT(2) = as_uint(max(a, b));
    OUT(3) = as_uint(a.wzyx >> (char)3);
    OUT(4) = as_uint(a < b);
    OUT(5) = as_uint(as_uchar4(a) / (as_uchar4(b) | (uchar)1));
}

TEST(words)
{
    short2 a = as_short2(U(0)), b = as_short2(U(1));
    OUT(0) = as_uint(a - b);
    OUT(1) = as_uint(mul_hi(a, b));
    OUT(2) = as_uint(min(as_ushort2(a), as_ushort2(b)));
    OUT(3) = as_uint(as_ushort2(a) >> as_ushort2(b));
    OUT(4) = upsample(a.x, (ushort)b.y);
}

TEST(byte_dot_product)
{
    int4 product = convert_int4(as_char4(U(0))) * convert_int4(as_uchar4(U(1)));
    OUT(0) = (I(2) >> 1) + product.x + product.y + product.z + product.w;
}

TEST(long_arithmetic)
{
    OUT_L(0) = UL(0) + UL(2);
    OUT_L(1) = UL(0) - UL(2) + I(4);
    OUT_L(2) = UL(0) * UL(2);
    OUT_L(3) = mul_hi(UL(0), UL(2));
    OUT_L(4) = mul_hi(L(0), L(2));
    OUT_L(5) = abs(L(4));
    OUT_L(6) = add_sat(L(0), L(2));
}

TEST(long_bits)
{
    OUT_L(0) = UL(0) << U(2);
    OUT_L(1) = UL(0) >> U(2);
    OUT_L(2) = L(0) >> U(2);
    OUT_L(3) = rotate(UL(0), UL(2));
    OUT_L(4) = (UL(0) & ~UL(2)) ^ UL(4);
    OUT_L(5) = min(L(0), L(2));
    OUT_L(6) = max(UL(0), UL(2));
}

TEST(long_divide)
{
    ulong divisor = UL(2) >> U(4) % 63 | 2;
    OUT_L(0) = UL(0) / divisor;
    OUT_L(1) = (L(0) >> 1) % (long)divisor;
}
