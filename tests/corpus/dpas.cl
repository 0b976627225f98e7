/* Word m of a lane's output is row m of its column. Its words 0 to 7 are its column of B, and 8 on its share of A.
 * Inputs are small multiples of a power of two, so that no order of summation rounds. */
#define LANE (ID % SIMD_WIDTH)
#define PEER(lane, k) in[(ID - LANE + (lane)) * 16 + (k)]
#define OVERLOADED __attribute__((overloadable))
#define BF16(word) (((word) & 0x80F080F0) | 0x3F003F00)
#define F16(word) (((word) & 0x87808780) | 0x38003800)
#define SAME(word) (word)

#if SIMD_WIDTH == 16 /* a lane has a word of each row of A, and with eight lanes a dword */
#define Rows short8
#define UnsignedRows ushort8
#define A_SHARE(clean) convert_ushort8(clean(vload8(1, &U(0))))
#define A_DWORD(row, k) upsample((ushort)PEER(2 * (k) + 1, 8 + (row)), (ushort)PEER(2 * (k), 8 + (row)))
#define as_Rows as_short8
#else
#define Rows int8
#define UnsignedRows uint8
#define A_SHARE(clean) clean(vload8(1, &U(0)))
#define A_DWORD(row, k) PEER(k, 8 + (row))
#define as_Rows as_int8
#endif

#ifdef SIMULATOR
float8 OVERLOADED intel_sub_group_bf16_bf16_matrix_mad_k16(Rows, int8, float8);
float8 OVERLOADED intel_sub_group_f16_f16_matrix_mad_k16(Rows, int8, float8);
int8 OVERLOADED intel_sub_group_i8_i8_matrix_mad_k32(Rows, int8, int8);
int8 OVERLOADED intel_sub_group_u8_i8_matrix_mad_k32(UnsignedRows, int8, int8);
int8 OVERLOADED intel_sub_group_i4_u4_matrix_mad_k64(Rows, uint8, int8);
#endif

#define FOR_ROWS_AND_STAGES(start) \
    for (uint row = 0; row < 8 && ((start), 1); row++) \
        for (uint k = 0; k < 8; k++)

TEST(dpas_bf16)
{
#ifdef SIMULATOR
    vstore8(intel_sub_group_bf16_bf16_matrix_mad_k16(as_Rows(A_SHARE(BF16)), as_int8(BF16(vload8(0, &U(0)))), (float8)ID), 0,
            &OUT_F(0));
#else
    FOR_ROWS_AND_STAGES(OUT_F(row) = ID) {
        uint a = BF16(A_DWORD(row, k)), b = BF16(U(k));
        OUT_F(row) += as_float(a << 16) * as_float(b << 16) + as_float(a & ~0xFFFF) * as_float(b & ~0xFFFF);
    }
#endif
}

TEST(dpas_f16)
{
#ifdef SIMULATOR
    vstore8(intel_sub_group_f16_f16_matrix_mad_k16(as_Rows(A_SHARE(F16)), as_int8(F16(vload8(0, &U(0)))), (float8)0), 0, &OUT_F(0));
#else
    FOR_ROWS_AND_STAGES(0) {
        uint a = F16(A_DWORD(row, k)), b = F16(U(k));
        OUT_F(row) += dot(vload_half2(0, (half *)&a), vload_half2(0, (half *)&b));
    }
#endif
}

TEST(dpas_int8)
{
#ifdef SIMULATOR
    int8 b = as_int8(vload8(0, &U(0)));
    vstore8(as_uint8(intel_sub_group_i8_i8_matrix_mad_k32(as_Rows(A_SHARE(SAME)), b, b >> 1)), 0, &OUT(0));
    vstore8(as_uint8(intel_sub_group_u8_i8_matrix_mad_k32(A_SHARE(SAME), b, (int8)0)), 1, &OUT(0));
#else
    FOR_ROWS_AND_STAGES(OUT(row) = I(row) >> 1) {
        for (uint shift = 0; shift < 32; shift += 8) {
            OUT(row) += (char)(A_DWORD(row, k) >> shift) * (char)(U(k) >> shift);
            OUT(8 + row) += (uchar)(A_DWORD(row, k) >> shift) * (char)(U(k) >> shift);
        }
    }
#endif
}

TEST(dpas_int4)
{
#ifdef SIMULATOR
    vstore8(as_uint8(intel_sub_group_i4_u4_matrix_mad_k64(as_Rows(A_SHARE(SAME)), vload8(0, &U(0)), (int8)0)), 0, &OUT(0));
#else
    FOR_ROWS_AND_STAGES(0) {
        for (uint shift = 0; shift < 32; shift += 4)
            OUT(row) += ((int)(A_DWORD(row, k) >> shift << 28) >> 28) * (int)(U(k) >> shift & 15);
    }
#endif
}
