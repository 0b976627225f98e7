/* Goes before every file here. Each TEST runs on the simulator and on PoCL, and the two must leave the same `out`.
 * Results match bit for bit, or as floats within 1e-5 if the test's name ends in _approx. */
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define ARGUMENTS global uint *out, global const uint *in, local uint *shared, int seven
#if defined(AS_FUNCTIONS) /* PoCL takes a good while over each kernel, so it gets one that calls the rest */
#define TEST(name) __attribute__((noinline)) void name(ARGUMENTS, uint3 gid, uint3 size)
#define ID ((gid.z * size.y + gid.y) * size.x + gid.x)
#else
#ifdef SIMD
#define TEST(name) __attribute__((intel_reqd_sub_group_size(SIMD))) kernel void name(ARGUMENTS)
#else
#define TEST(name) kernel void name(ARGUMENTS)
#endif
#define ID ((uint)((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0)))
#endif

#define LOCAL_ID ((uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)))
#define LOCAL_SIZE ((uint)(get_local_size(0) * get_local_size(1) * get_local_size(2)))

/* A work-item has 16 words of random input, and 16 of output that start as zeros. `shared` has 1024 words. */
#define U(k) in[ID * 16 + (k)]
#define I(k) ((int)U(k))
#define UL(k) upsample(U(k), U((k) + 1))
#define L(k) ((long)UL(k))
#define F(k) ((I(k) >> 8) * 0x1p-20f)  /* from -8 to 8 */
#define D(k) ((L(k) >> 11) * 0x1p-49)
#define OUT(k) out[ID * 16 + (k)]
#define OUT_F(k) ((global float *)out)[ID * 16 + (k)]
#define OUT_L(k) ((global ulong *)out)[ID * 8 + (k)]
#define OUT_D(k) ((global double *)out)[ID * 8 + (k)]
