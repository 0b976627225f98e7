/* The kernel cache, alone and under threads. */
#include <pthread.h>

#include "fixture.h"

enum { THREADS = 8 };

static xejit_cache_stats cache_stats(void)
{
    xejit_cache_stats stats;
    CHECK_XEJIT(xejit_engine_cache_stats(engine, &stats));
    return stats;
}

static xejit_op *create_fused(int64_t width, int64_t taps, float alpha, int post_ops)
{
    xejit_attr *attr;
    xejit_op *op;
    xejit_conv conv = conv_of((Shape){2, 32, 32, width, taps});
    CHECK_XEJIT(xejit_attr_create(&attr));
    force_plan(attr, test_hw_is("xehpg") ? "iter=ic8oc16ow8" : "iter=ic8oc16ow8 2d=1");
    for (int i = 0; i < post_ops; i++)
        CHECK_XEJIT(xejit_attr_add_eltwise(attr, XEJIT_RELU, alpha, 0, 1));
    CHECK_XEJIT(xejit_conv_create(engine, &conv, attr, &op));
    xejit_attr_destroy(attr);
    return op;
}

START_TEST(new_sizes_and_constants_make_no_new_kernel)
{
    for (int i = 0; i < 20; i++)
        xejit_op_destroy(create_fused(5 + 100 * i, 1 + 2 * i, (float)i + 1, 1));
    ck_assert_uint_eq(cache_stats().kernels, 1);
    ck_assert_uint_eq(cache_stats().hits, 19);
}
END_TEST

START_TEST(the_limit_evicts_only_what_is_not_in_use)
{
    xejit_op *kept = create_fused(9, 3, 0, 0);
    size_t limit = 3 * cache_stats().bytes;
    CHECK_XEJIT(xejit_engine_set_cache_limit(engine, limit));
    for (int post_ops = 1; post_ops <= 10; post_ops++) {
        xejit_op_destroy(create_fused(9, 3, 0, post_ops));
        ck_assert_uint_le(cache_stats().bytes, limit);
    }
    ck_assert_uint_ge(cache_stats().evictions, 8);
    CHECK_XEJIT(xejit_engine_set_cache_limit(engine, 0));
    ck_assert_uint_eq(cache_stats().kernels, 1);
    xejit_op_destroy(kept);
    ck_assert_uint_eq(cache_stats().kernels, 0);
}
END_TEST

static pthread_barrier_t start_line;

static void *race(void *context)
{
    cl_command_queue queue = clCreateCommandQueueWithProperties(device.context, device.id, NULL, NULL);
    pthread_barrier_wait(&start_line);
    for (int i = 0; i < 4; i++)
        check_conv((Shape){2, i % 2 ? 32 : 5, 16 << i / 2, 7 + *(int *)context, 1 + i / 2 * 2}, queue);
    clReleaseCommandQueue(queue);
    return NULL;
}

START_TEST(racing_threads_compile_each_kernel_once)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    pthread_barrier_init(&start_line, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i % 2;
        pthread_create(&threads[i], NULL, race, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start_line);
    ck_assert_uint_eq(cache_stats().misses, cache_stats().kernels);
    ck_assert_uint_ge(cache_stats().hits, 3 * cache_stats().misses);
}
END_TEST

START_TEST(an_operation_outlives_its_engine_handle)
{
    xejit_op *op = create_fused(9, 3, 1, 1);
    xejit_engine_destroy(engine);
    engine = NULL;
    float *src = random_floats(1 << 14, 1), *weights = random_floats(1 << 14, 2);
    float *dst = run_conv(op, device.queue, src, weights, 0);
    ck_assert_double_eq_tol(dst[40], expected_output((Shape){2, 32, 32, 9, 3}, src, weights, 40), 1e-4);
    free(src), free(weights), free(dst);
    xejit_op_destroy(op);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("cache");
    tcase_add_test(tests, new_sizes_and_constants_make_no_new_kernel);
    tcase_add_test(tests, the_limit_evicts_only_what_is_not_in_use);
    tcase_add_test(tests, racing_threads_compile_each_kernel_once);
    tcase_add_test(tests, an_operation_outlives_its_engine_handle);
    return run_test_case("cache", tests);
}
