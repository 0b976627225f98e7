/* The input as a surface of 20 rows of 96 bytes, 128 apart. Each sub-group takes another place, some over the edges. */
#define LANE (ID % 16)
#define X ((int)(ID / 16 % 4) * 12 - 4)
#define Y ((int)(ID / 64) * 9 - 3)
#define SURFACE (long)in, 95, 19, 127
#define ELEMENT(type, x, y) ((uint)(x) < 96 / sizeof(type) && (uint)(y) < 20 ? ((global const type *)(in + 32 * (y)))[x] : 0)

#ifdef SIMULATOR
/* Base, width in bytes - 1, height - 1, pitch - 1, (x, y). */
ushort16 __builtin_IB_subgroup_block_read_flat_u16_m8k16v2(long, int, int, int, int2);
uint8 __builtin_IB_subgroup_block_read_flat_transform_u16_k16(long, int, int, int, int2);
uint8 __builtin_IB_subgroup_block_read_flat_transform_u8_k32(long, int, int, int, int2);
uint8 __builtin_IB_subgroup_block_read_flat_transpose_u32_k8(long, int, int, int, int2);
void __builtin_IB_subgroup_block_write_flat_u32_m8k16v1(long, int, int, int, int2, uint8);
#endif

TEST(load_two_blocks)
{
#ifdef SIMULATOR
    vstore16(convert_uint16(__builtin_IB_subgroup_block_read_flat_u16_m8k16v2(SURFACE, (int2)(X, Y))), ID, out);
#else
    for (int i = 0; i < 16; i++)
        OUT(i) = ELEMENT(ushort, X + i / 8 * 16 + LANE, Y + i % 8);
#endif
}

TEST(load_vnni_words)
{
#ifdef SIMULATOR
    vstore8(__builtin_IB_subgroup_block_read_flat_transform_u16_k16(SURFACE, (int2)(X, Y)), 0, &OUT(0));
#else
    for (int i = 0; i < 16; i++)
        ((global ushort *)&OUT(0))[i] = ELEMENT(ushort, X + LANE, Y + i);
#endif
}

#ifndef OLD_COMPILER /* which lacks these loads, and drops 2D stores */
TEST(load_vnni_bytes)
{
#ifdef SIMULATOR
    vstore8(__builtin_IB_subgroup_block_read_flat_transform_u8_k32(SURFACE, (int2)(3 * X, Y)), 0, &OUT(0));
#else
    for (int i = 0; i < 32; i++)
        ((global uchar *)&OUT(0))[i] = ELEMENT(uchar, 3 * X + LANE, Y + i);
#endif
}

TEST(load_transposed)
{
#ifdef SIMULATOR
    vstore8(__builtin_IB_subgroup_block_read_flat_transpose_u32_k8(SURFACE, (int2)(X, Y)), 0, &OUT(0));
#else
    for (int i = 0; i < 8; i++)
        OUT(i) = ELEMENT(uint, X + i, Y + (int)LANE);
#endif
}

/* Blocks tile a surface of 21 rows of 50 dwords, 64 apart, and hang over all its edges. */
TEST(store_block)
{
    int x = (int)(ID / 16 % 4) * 16 - 3, y = (int)(ID / 64) * 8 - 1;
#ifdef SIMULATOR
    __builtin_IB_subgroup_block_write_flat_u32_m8k16v1((long)out, 199, 20, 255, (int2)(x, y), vload8(0, &U(0)));
#else
    for (int i = 0; i < 8; i++)
        if (x + LANE < 50 && (uint)(y + i) < 21)
            out[(y + i) * 64 + x + LANE] = U(i);
#endif
}
#endif
