TEST(identifiers)
{
    for (uint axis = 0; axis < 3; axis++) {
        OUT(axis) = get_local_id(axis);
        OUT(3 + axis) = get_group_id(axis);
        OUT(6 + axis) = get_num_groups(axis) << 16 | get_local_size(axis);
    }
    OUT(9) = get_work_dim();
}

TEST(reverse_through_slm)
{
    shared[LOCAL_ID] = U(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    OUT(0) = shared[LOCAL_SIZE - 1 - LOCAL_ID];
}

TEST(tree_reduction)
{
    local ulong sums[128];
    sums[LOCAL_ID] = UL(0);
    for (uint step = 64; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (LOCAL_ID < step && LOCAL_ID + step < LOCAL_SIZE)
            sums[LOCAL_ID] += sums[LOCAL_ID + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    OUT_L(0) = sums[0];
}

TEST(narrow_and_wide_slm)
{
    local uchar bytes[128];
    local ushort words[128];
    bytes[LOCAL_ID] = U(0);
    words[LOCAL_ID] = U(1);
    vstore4(vload4(1, &U(0)), LOCAL_ID, shared);
    barrier(CLK_LOCAL_MEM_FENCE);
    OUT(0) = bytes[U(2) % LOCAL_SIZE] + words[U(3) % LOCAL_SIZE];
    vstore4(vload4(U(8) % LOCAL_SIZE, shared), 1, &OUT(0));
}

TEST(slm_histogram)
{
    if (LOCAL_ID < 16)
        shared[LOCAL_ID] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(shared + U(0) % 8);
    atomic_max(shared + 8 + U(1) % 8, U(2));
    barrier(CLK_LOCAL_MEM_FENCE);
    OUT(0) = shared[LOCAL_ID % 16];
}

TEST(exchange_through_global)
{
    OUT(0) = U(0);
    shared[LOCAL_ID] = ID;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    OUT(1) = out[shared[U(1) % LOCAL_SIZE] * 16];
}

/* Too large for scratch space, so in a buffer that each thread indexes by its place on the GPU. */
TEST(private_memory_across_a_barrier)
{
    uint values[9000];
    for (int i = 0; i < seven; i++)
        values[i * 1280 + U(0) % 1000] = U(i) + LOCAL_ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    OUT(0) = values[U(1) % 7 * 1280 + U(0) % 1000];
}
