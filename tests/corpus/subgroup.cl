/* PoCL has no sub-groups, so it reads its neighbours' inputs itself. These run only with whole sub-groups. */
#define LANE (ID % SIMD_WIDTH)
#define PEER(lane, k) in[(ID - LANE + (lane)) * 16 + (k)]

TEST(broadcast_and_shuffle)
{
#ifdef SIMULATOR
    OUT(0) = sub_group_broadcast(U(0), seven);
    OUT(1) = intel_sub_group_shuffle(U(1), U(2) % SIMD_WIDTH);
    OUT(2) = intel_sub_group_shuffle_xor(U(3), 5);
    OUT(3) = intel_sub_group_shuffle_down(U(4), U(5), 3);
    OUT(4) = get_sub_group_local_id();
#else
    OUT(0) = PEER(seven, 0);
    OUT(1) = PEER(U(2) % SIMD_WIDTH, 1);
    OUT(2) = PEER(LANE ^ 5, 3);
    OUT(3) = PEER((LANE + 3) % SIMD_WIDTH, LANE + 3 < SIMD_WIDTH ? 4 : 5);
    OUT(4) = LANE;
#endif
}

TEST(reductions)
{
#ifdef SIMULATOR
    OUT(0) = sub_group_reduce_add(U(0));
    OUT(1) = sub_group_reduce_max(U(1));
    OUT(2) = sub_group_reduce_min(I(2));
    OUT(3) = !!sub_group_any(U(3) % 32 == 0) + 2 * !!sub_group_all(U(3) % 16 != 0);
#else
    int least = INT_MAX, some = 0, every = 1;
    for (uint lane = 0; lane < SIMD_WIDTH; lane++) {
        OUT(0) += PEER(lane, 0);
        OUT(1) = max(OUT(1), PEER(lane, 1));
        least = min(least, (int)PEER(lane, 2));
        some |= PEER(lane, 3) % 32 == 0;
        every &= PEER(lane, 3) % 16 != 0;
    }
    OUT(2) = least;
    OUT(3) = some + 2 * every;
#endif
}

TEST(scans)
{
#ifdef SIMULATOR
    OUT(0) = sub_group_scan_inclusive_add(U(0));
    OUT(1) = sub_group_scan_exclusive_max(U(1));
#else
    for (uint lane = 0; lane <= LANE; lane++) {
        OUT(0) += PEER(lane, 0);
        OUT(1) = max(OUT(1), lane < LANE ? PEER(lane, 1) : 0);
    }
#endif
}

TEST(block_messages)
{
    uint first = (ID - LANE) * 16;
#ifdef SIMULATOR
    uint4 block = intel_sub_group_block_read4(in + first + 4);
    block.x += intel_sub_group_block_read_us((global const ushort *)(in + first));
    intel_sub_group_block_write4(out + first, block.wzyx);
#else
    for (uint i = 0; i < 4; i++)
        out[first + (3 - i) * SIMD_WIDTH + LANE] =
            in[first + 4 + i * SIMD_WIDTH + LANE] + (i ? 0 : ((global const ushort *)(in + first))[LANE]);
#endif
}
