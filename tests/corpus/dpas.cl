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

#if SIMD_WIDTH == 8 /* dpasw: the even sub-group of a pair has the first half of A's rows, and the odd one the second */
#define SPLIT_DWORD(rows, row, k) in[(ID / 16 * 16 + (row) / ((rows) / 2) * 8 + (k)) * 16 + 8 + (row) % ((rows) / 2)]

#ifdef SIMULATOR
float8 OVERLOADED intel_sub_group_bf16_bf16_split_matrix_mad_k16(int4, int8, float8);
float8 OVERLOADED intel_sub_group_f16_f16_split_matrix_mad_k16(int4, int8, float8);
int8 OVERLOADED intel_sub_group_i8_i8_split_matrix_mad_k32(int4, int8, int8);
int4 OVERLOADED intel_sub_group_u8_i8_split_matrix_mad_k32(uint2, int8, int4);
int2 OVERLOADED intel_sub_group_i8_u8_split_matrix_mad_k32(int, uint8, int2);
#endif

TEST(dpasw_bf16)
{
#ifdef SIMULATOR
    vstore8(intel_sub_group_bf16_bf16_split_matrix_mad_k16(as_int4(BF16(vload4(2, &U(0)))), as_int8(BF16(vload8(0, &U(0)))), (float8)ID),
            0, &OUT_F(0));
#else
    FOR_ROWS_AND_STAGES(OUT_F(row) = ID) {
        uint a = BF16(SPLIT_DWORD(8, row, k)), b = BF16(U(k));
        OUT_F(row) += as_float(a << 16) * as_float(b << 16) + as_float(a & ~0xFFFF) * as_float(b & ~0xFFFF);
    }
#endif
}

TEST(dpasw_f16)
{
#ifdef SIMULATOR
    vstore8(intel_sub_group_f16_f16_split_matrix_mad_k16(as_int4(F16(vload4(2, &U(0)))), as_int8(F16(vload8(0, &U(0)))), (float8)0), 0,
            &OUT_F(0));
#else
    FOR_ROWS_AND_STAGES(0) {
        uint a = F16(SPLIT_DWORD(8, row, k)), b = F16(U(k));
        OUT_F(row) += dot(vload_half2(0, (half *)&a), vload_half2(0, (half *)&b));
    }
#endif
}

TEST(dpasw_repeat_counts)
{
#ifdef SIMULATOR
    int8 b = as_int8(vload8(0, &U(0)));
    vstore8(as_uint8(intel_sub_group_i8_i8_split_matrix_mad_k32(as_int4(vload4(2, &U(0))), b, (int8)0)), 0, &OUT(0));
    vstore4(as_uint4(intel_sub_group_u8_i8_split_matrix_mad_k32(vload2(4, &U(0)), b, (int4)0)), 2, &OUT(0));
    vstore2(as_uint2(intel_sub_group_i8_u8_split_matrix_mad_k32(I(8), as_uint8(b), (int2)0)), 6, &OUT(0));
#else
    FOR_ROWS_AND_STAGES(0) {
        for (uint shift = 0; shift < 32; shift += 8) {
            OUT(row) += (char)(SPLIT_DWORD(8, row, k) >> shift) * (char)(U(k) >> shift);
            if (row < 4)
                OUT(8 + row) += (uchar)(SPLIT_DWORD(4, row, k) >> shift) * (char)(U(k) >> shift);
            if (row < 2)
                OUT(12 + row) += (char)(SPLIT_DWORD(2, row, k) >> shift) * (uchar)(U(k) >> shift);
        }
    }
#endif
}

/* Each pass overwrites A, so a thread that ran ahead of its partner would lend it the wrong rows. */
TEST(dpasw_loop)
{
#ifdef SIMULATOR
    int8 b = as_int8(vload8(0, &U(0))), first = 0, second = 0;
    for (int pass = 0; pass < seven; pass++) {
        int4 a = as_int4(vload4(2, &U(0)) * (2 * pass + 1));
        first = intel_sub_group_i8_i8_split_matrix_mad_k32(a, b, first);
        second = intel_sub_group_i8_i8_split_matrix_mad_k32(~a, b, second);
    }
    vstore16(as_uint16((int16)(first, second)), 0, &OUT(0));
#else
    FOR_ROWS_AND_STAGES(0) {
        for (int pass = 0; pass < seven; pass++) {
            uint a = SPLIT_DWORD(8, row, k) * (2 * pass + 1);
            for (uint shift = 0; shift < 32; shift += 8) {
                OUT(row) += (char)(a >> shift) * (char)(U(k) >> shift);
                OUT(8 + row) += (char)(~a >> shift) * (char)(U(k) >> shift);
            }
        }
    }
#endif
}
#endif
