TEST(gather_scatter)
{
    out[(ID ^ 5) * 16 + U(0) % 16] = in[U(1) % 2048];
}

TEST(narrow_accesses)
{
    ((global uchar *)&OUT(0))[U(0) % 16] = ((global const char *)in)[U(1) % 8192];
    ((global short *)&OUT(4))[U(2) % 8] = ((global const ushort *)in)[U(3) % 4096];
    OUT(8) = ((global const char *)in)[ID] + ((global const short *)in)[ID];
}

TEST(vector_accesses)
{
    vstore2(vload2(U(0) % 512, in), 0, &OUT(0));
    vstore3(vload3(U(1) % 512, in), 0, &OUT(2));
    vstore8(vload8(U(2) % 256, in).s76543210, 1, &OUT(0));
}

TEST(wide_accesses)
{
    ((global ulong8 *)out)[ID] = ((global const ulong8 *)in)[U(0) % 128] + 1;
}

TEST(unaligned_vectors)
{
    global const uchar *bytes = (global const uchar *)in + U(0) % 4096;
    OUT(0) = as_uint(vload4(0, bytes));
    OUT_L(1) = as_ulong(vload8(1, bytes));
    vstore4(vload4(0, (global const ushort *)in + U(1) % 4096), 0, (global ushort *)&OUT(4) + U(2) % 4);
}

TEST(uniform_loads)
{
    uint16 block = vload16(seven, in);
    OUT(0) = block.s0 + block.s7 * ID + block.sf + in[seven];
}

typedef struct {
    char tag;
    short count;
    float weight;
    long total;
} Record;

TEST(structures)
{
    Record record = ((global const Record *)in)[U(0) % 512];
    OUT(0) = record.tag + record.count;
    OUT(1) = as_uint(record.weight);
    OUT_L(1) = record.total;
}

constant uint primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71};
constant char letters[] = "the quick brown fox jumps over the lazy dog";

TEST(constant_tables)
{
    OUT(0) = primes[U(0) % 20] * primes[seven];
    OUT(1) = letters[U(1) % 43];
}

TEST(small_private_array)
{
    uint values[8];
    for (int i = 0; i < 8; i++)
        values[i] = U(i);
    values[U(8) % 8] = 1;
    OUT(0) = values[U(9) % 8] + values[seven];
}

TEST(private_bytes)
{
    uchar values[16];
    for (int i = 0; i < 16; i++)
        values[i] = U(i);
    values[seven] ^= 0x55;
    OUT(0) = values[U(0) % 16] << 8 | values[U(1) % 16];
}

TEST(large_private_array)
{
    uint values[300];
    for (int i = 0; i < 293 + seven; i++)
        values[i] = U(i % 16) + i;
    for (int i = 0; i < 16; i++)
        OUT(i) = values[U(i) % 300];
}

TEST(insertion_sort)
{
    uint values[16];
    for (int i = 0; i < 16; i++) {
        int j = i;
        for (; j > 0 && values[j - 1] > U(i); j--)
            values[j] = values[j - 1];
        values[j] = U(i);
    }
    for (int i = 0; i < 16; i++)
        OUT(i) = values[i];
}

TEST(vector_shuffle)
{
    uint8 values = vload8(0, &U(0));
    vstore4(shuffle(values, vload4(2, &U(0))), 0, &OUT(0));
}

/* More live values than the registers hold. */
TEST(spills)
{
    uint16 rows[9];
#pragma unroll
    for (int i = 0; i < 9; i++)
        rows[i] = vload16((ID + i) % 128, in);
    for (int round = 0; round < seven; round++) {
#pragma unroll
        for (int i = 0; i < 9; i++)
            rows[i] += rows[(i + 1) % 9].s123456789abcdef0;
    }
    vstore16(rows[0], ID, out);
}

TEST(global_atomics)
{
    atomic_add(out, U(0));
    atomic_sub(out + 1, U(1));
    atomic_inc(out + 16 + U(2) % 16);
    atomic_dec(out + 2);
    atomic_max(out + 3, U(3));
    atomic_min((global int *)out + 4, I(4));
    atomic_max((global int *)out + 5, I(5));
    atomic_or(out + 32 + U(6) % 64, 1u << U(7));
    atomic_xor(out + 6, U(8));
}

TEST(returning_atomics)
{
    OUT(1) = atomic_xchg(&OUT(0), U(0));
    OUT(2) = atomic_and(&OUT(0), U(1));
    OUT(3) = atomic_cmpxchg(&OUT(0), U(0) & U(1) & ~1u, U(2));
    OUT(4) = atomic_min(&OUT(0), U(3));
}

TEST(compare_and_swap_loop)
{
    volatile global uint *slot = out + U(0) % 4;
    for (uint old = 0, seen; (seen = atomic_cmpxchg(slot, old, old + U(1))) != old;)
        old = seen;
}

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
TEST(long_atomics)
{
    atom_add((global ulong *)out + U(0) % 8, UL(2));
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atom_inc((global ulong *)out + 8);
}
