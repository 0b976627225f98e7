/* What xejit-bench cannot ask of GroupNorm: views, chosen data, exact bits and bad requests. */
#include <math.h>

#include "../runtime/fixture.h"

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

enum { RANK = 4, ARGS = XEJIT_ARG_DIFF_SHIFT + 1 };
static const float EPSILON = 1e-5F;

typedef struct View {
    int64_t groups, sizes[RANK], strides[RANK];
} View;

/* Each argument's elements, dense and in the order of its dimensions. */
typedef struct Values {
    float *of[ARGS];
} Values;

static int64_t element_count(const xejit_tensor *tensor)
{
    int64_t count = tensor->type != XEJIT_TYPE_NONE;
    for (int dim = 0; dim < tensor->rank; dim++)
        count *= tensor->sizes[dim];
    return count;
}

static int64_t place_of(const xejit_tensor *tensor, int64_t element)
{
    int64_t place = 0;
    for (int dim = tensor->rank - 1; dim >= 0; element /= tensor->sizes[dim--])
        place += element % tensor->sizes[dim] * tensor->strides[dim];
    return place;
}

static xejit_group_norm norm_of(const View *view, xejit_direction direction)
{
    xejit_group_norm norm = {.direction = direction,
                             .groups = view->groups,
                             .epsilon = EPSILON,
                             .flags = XEJIT_NORM_SCALE | XEJIT_NORM_SHIFT | XEJIT_NORM_SAVE_STATISTICS};
    CHECK_XEJIT(xejit_tensor_init_strided(&norm.src, XEJIT_F32, RANK, view->sizes, view->strides));
    norm.dst = norm.diff_src = norm.src;
    return norm;
}

static Values random_inputs(const View *view)
{
    const int64_t *sizes = view->sizes;
    size_t channels = (size_t)sizes[1] * sizeof(float),
           bytes = channels * (size_t)(sizes[0] * sizes[2] * sizes[3]);
    return (Values){{[XEJIT_ARG_SRC] = random_floats(bytes, 1),
                     [XEJIT_ARG_DIFF_DST] = random_floats(bytes, 2),
                     [XEJIT_ARG_SCALE] = random_floats(channels, 3),
                     [XEJIT_ARG_SHIFT] = random_floats(channels, 4)}};
}

static void free_values(Values *values)
{
    for (int arg = 0; arg < ARGS; arg++)
        free(values->of[arg]);
}

/* Touches only the elements, as a view may span more than the host's memory. */
static void exchange(const xejit_memory *memory, const xejit_tensor *tensor, float *values, bool writes)
{
    cl_int status;
    float *mapped = clEnqueueMapBuffer(device.queue, memory->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                       memory->offset, xejit_tensor_bytes(tensor), 0, NULL, NULL, &status);
    CHECK_CL(status);
    for (int64_t i = 0; i < element_count(tensor); i++) {
        if (writes)
            mapped[place_of(tensor, i)] = values[i];
        else
            values[i] = mapped[place_of(tensor, i)];
    }
    CHECK_CL(clEnqueueUnmapMemObject(device.queue, memory->buffer, mapped, 0, NULL, NULL));
}

/* The arguments that `values` lacks are the outputs. They start as NaN. */
static void run_norm(const xejit_group_norm *norm, size_t offset, Values *values)
{
    xejit_op *op;
    CHECK_XEJIT(xejit_group_norm_create(engine, norm, NULL, &op));
    xejit_memory memories[ARGS];
    xejit_tensor tensors[ARGS];
    size_t count = 0;
    for (xejit_arg arg = 0; arg < (xejit_arg)ARGS; arg++) {
        xejit_tensor *tensor = &tensors[count];
        CHECK_XEJIT(xejit_op_tensor(op, arg, tensor));
        size_t bytes = (size_t)element_count(tensor) * sizeof(float);
        if (!bytes)
            continue;
        if (!values->of[arg])
            values->of[arg] = memset(malloc(bytes), 0xFF, bytes);
        memories[count] = (xejit_memory){
            arg, create_test_buffer(device, xejit_tensor_bytes(tensor) + offset, NULL), NULL, offset};
        exchange(&memories[count++], tensor, values->of[arg], true);
    }
    CHECK_XEJIT(xejit_op_run(op, device.queue, memories, count, NULL, 0, NULL));
    CHECK_CL(clFinish(device.queue));
    for (size_t i = 0; i < count; i++) {
        exchange(&memories[i], &tensors[i], values->of[memories[i].arg], false);
        CHECK_CL(clReleaseMemObject(memories[i].buffer));
    }
    xejit_op_destroy(op);
}

static void run_both_ways(const View *view, size_t offset, Values *values)
{
    xejit_group_norm forward = norm_of(view, XEJIT_FORWARD), backward = norm_of(view, XEJIT_BACKWARD_WEIGHTS);
    run_norm(&forward, offset, values);
    run_norm(&backward, offset, values);
}

static void check_near(const Values *values, xejit_arg arg, int64_t i, double expected, double tolerance)
{
    if (!(fabs(values->of[arg][i] - expected) <= tolerance))
        ck_abort_msg("element %ld of argument %d is %.9g, not %.9g", i, arg, values->of[arg][i], expected);
}

static void check_statistics(const Values *values, int64_t group, int64_t count)
{
    const float *x = values->of[XEJIT_ARG_SRC] + group * count;
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < count; i++)
        mean += x[i] / (double)count;
    for (int64_t i = 0; i < count; i++)
        variance += (x[i] - mean) * (x[i] - mean) / (double)count;
    check_near(values, XEJIT_ARG_MEAN, group, mean, 2e-7 * (fabs(mean) + sqrt(variance)));
    check_near(values, XEJIT_ARG_VARIANCE, group, variance, 2e-5 * variance);
}

/* Also adds the group's share to each channel's two gradients. */
static void check_group(const View *view, const Values *values, int64_t group, double (*gradients)[2])
{
    int64_t pixels = view->sizes[2] * view->sizes[3], count = view->sizes[1] / view->groups * pixels;
    check_statistics(values, group, count);
    double mean = values->of[XEJIT_ARG_MEAN][group], means[2] = {0};
    double deviation = sqrt(values->of[XEJIT_ARG_VARIANCE][group] + (double)EPSILON);
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = group * count; i < (group + 1) * count; i++) {
            int64_t channel = i / pixels % view->sizes[1];
            double scale = values->of[XEJIT_ARG_SCALE][channel], dy = values->of[XEJIT_ARG_DIFF_DST][i];
            double normal = (values->of[XEJIT_ARG_SRC][i] - mean) / deviation, terms[2] = {dy, dy * normal};
            for (int k = 0; k < 2 && pass == 0; k++) {
                gradients[channel][k] += terms[k];
                means[k] += scale * terms[k] / (double)count;
            }
            if (pass == 0)
                continue;
            check_near(values, XEJIT_ARG_DST, i, scale * normal + values->of[XEJIT_ARG_SHIFT][channel], 1e-5);
            check_near(values, XEJIT_ARG_DIFF_SRC, i, (scale * dy - means[0] - normal * means[1]) / deviation,
                       1e-5);
        }
    }
}

#define FAR INT64_C(1100000000) /* floats: past 4 GiB */

static const View views[] = {
    {2, {2, 20, 3, 32}, {2048, 96, 32, 1}},   /* a slice of the channels */
    {2, {2, 20, 3, 9}, {800, 40, 12, 1}},     /* a crop */
    {4, {2, 32, 3, 9}, {1200, 1, 400, 32}},   /* a crop, channels last */
    {4, {2, 32, 3, 9}, {2000, 2, 576, 64}},   /* every other channel */
    {3, {2, 18, 5, 4}, {400, 20, 1, 5}},      /* a transposed image */
    {3, {3, 18, 5, 4}, {1, 60, 12, 3}},       /* batch last */
    {2, {2, 32, 2, 32}, {FAR, 64, 32, 1}},    /* 2D blocks */
    {2, {2, 32, 2, 32}, {FAR, 1, 1024, 32}},  /* likewise */
    {2, {1, 20, 1, 64}, {0, FAR / 16, 0, 1}}, /* 1D blocks */
    {2, {1, 20, 1, 20}, {0, 1, 0, FAR / 16}}, /* scattered lanes */
    {1, {2, 32, 1, 4096}, {FAR, 4096, 0, 1}}, /* three launches */
    {4, {2, 32, 2, 256}, {FAR, 1, 8192, 32}}, /* likewise */
};

START_TEST(a_view_is_normalised_and_differentiated)
{
    const View *view = &views[_i];
    Values values = random_inputs(view);
    run_both_ways(view, 0, &values);
    double gradients[32][2] = {{0}};
    for (int64_t group = 0; group < view->sizes[0] * view->groups; group++)
        check_group(view, &values, group, gradients);
    for (int64_t channel = 0; channel < view->sizes[1]; channel++) {
        check_near(&values, XEJIT_ARG_DIFF_SHIFT, channel, gradients[channel][0], 1e-4);
        check_near(&values, XEJIT_ARG_DIFF_SCALE, channel, gradients[channel][1], 1e-4);
    }
    free_values(&values);
}
END_TEST

enum { GROUPS = 8, CHANNELS = 32, PIXELS = 1200, GROUP_SIZE = CHANNELS / GROUPS * PIXELS };
/* The first takes one launch forward, and the second three; XeHPG needs whole tiles for that. */
static const View layouts[] = {{GROUPS, {1, CHANNELS, 1, PIXELS}, {0, PIXELS, 0, 1}},
                               {GROUPS, {1, CHANNELS, 1, PIXELS}, {0, 1, 0, CHANNELS}}};

START_TEST(groups_that_a_work_group_streams_well_take_one_launch)
{
    const View whole_tiles = {GROUPS, {1, CHANNELS, 1, 1216}, {0, 1216, 0, 1}};
    xejit_group_norm norm = norm_of(!_i && test_hw_is("xehpg") ? &whole_tiles : &layouts[_i], XEJIT_FORWARD);
    xejit_op *op;
    CHECK_XEJIT(xejit_group_norm_create(engine, &norm, NULL, &op));
    ck_assert_uint_eq(xejit_op_launch_count(op), _i ? 3 : 1);
    xejit_op_destroy(op);
}
END_TEST

START_TEST(misalignment_changes_no_bit)
{
    Values aligned = random_inputs(&layouts[_i]), moved = random_inputs(&layouts[_i]);
    run_both_ways(&layouts[_i], 0, &aligned);
    run_both_ways(&layouts[_i], sizeof(float), &moved);
    static const size_t counts[ARGS] = {[XEJIT_ARG_DST] = (size_t)CHANNELS * PIXELS,
                                        [XEJIT_ARG_DIFF_SRC] = (size_t)CHANNELS * PIXELS,
                                        [XEJIT_ARG_MEAN] = GROUPS,
                                        [XEJIT_ARG_VARIANCE] = GROUPS,
                                        [XEJIT_ARG_DIFF_SCALE] = CHANNELS,
                                        [XEJIT_ARG_DIFF_SHIFT] = CHANNELS};
    for (int arg = 0; arg < ARGS; arg++)
        ck_assert_msg(!counts[arg] || !memcmp(aligned.of[arg], moved.of[arg], counts[arg] * sizeof(float)),
                      "argument %d", arg);
    free_values(&aligned);
    free_values(&moved);
}
END_TEST

START_TEST(awkward_data_has_exact_statistics)
{
    enum { FAR_MEAN, OUTLIERS, ONE_FAR_CHANNEL, STEP, TINY, CONSTANT, NOT_A_NUMBER, ORDINARY };
    Values values = random_inputs(&layouts[_i]);
    float(*x)[GROUP_SIZE] = (float(*)[GROUP_SIZE])values.of[XEJIT_ARG_SRC];
    for (int i = 0; i < GROUP_SIZE; i++) {
        x[FAR_MEAN][i] += 1000;
        x[OUTLIERS][i] += i % PIXELS == 0 ? 1e4F : 0;
        x[ONE_FAR_CHANNEL][i] += i < PIXELS ? 1e4F : 0;
        x[STEP][i] += i % PIXELS < 40 ? 1000 : 0;
        x[TINY][i] *= 1e-12F;
        x[CONSTANT][i] = 12345.678F;
    }
    x[NOT_A_NUMBER][77] = NAN;
    xejit_group_norm norm = norm_of(&layouts[_i], XEJIT_FORWARD);
    run_norm(&norm, 0, &values);
    for (int group = 0; group < GROUPS; group++)
        if (group != CONSTANT && group != NOT_A_NUMBER)
            check_statistics(&values, group, GROUP_SIZE);
    check_near(&values, XEJIT_ARG_MEAN, CONSTANT, x[CONSTANT][0], 0);
    check_near(&values, XEJIT_ARG_VARIANCE, CONSTANT, 0, 1e-11);
    ck_assert(isnan(values.of[XEJIT_ARG_VARIANCE][NOT_A_NUMBER]));
    for (int i = 0; i < GROUPS * GROUP_SIZE; i++)
        if (!isnan(values.of[XEJIT_ARG_DST][i]) != (i / GROUP_SIZE != NOT_A_NUMBER))
            ck_abort_msg("element %d is %g", i, values.of[XEJIT_ARG_DST][i]);
    free_values(&values);
}
END_TEST

static const View empty_views[] = {
    {2, {0, 6, 2, 3}, {36, 6, 3, 1}}, {2, {3, 6, 0, 3}, {18, 3, 3, 1}}, {2, {3, 0, 2, 3}, {6, 6, 3, 1}}};

START_TEST(sums_of_nothing_are_zero)
{
    const View *view = &empty_views[_i];
    Values values = random_inputs(view);
    run_both_ways(view, 0, &values);
    for (int64_t group = 0; group < view->sizes[0] * view->groups; group++)
        for (xejit_arg arg = XEJIT_ARG_MEAN; arg <= XEJIT_ARG_VARIANCE; arg++)
            check_near(&values, arg, group, 0, 0);
    for (int64_t channel = 0; channel < view->sizes[1]; channel++)
        for (xejit_arg arg = XEJIT_ARG_DIFF_SCALE; arg <= XEJIT_ARG_DIFF_SHIFT; arg++)
            check_near(&values, arg, channel, 0, 0);
    free_values(&values);
}
END_TEST

START_TEST(shapes_share_a_few_kernels)
{
    Random random = {1};
    for (int i = 0; i < 200; i++) {
        int64_t groups = 1 + random_below(&random, 32), side = 4 + random_below(&random, 100);
        int64_t channels = groups * 16 * (1 + random_below(&random, 4));
        View view = {groups,
                     {1 + random_below(&random, 9), channels, side, side},
                     {channels * side * side, 1, channels * side, channels}};
        xejit_group_norm norm = norm_of(&view, XEJIT_FORWARD);
        xejit_op *op;
        CHECK_XEJIT(xejit_group_norm_create(engine, &norm, NULL, &op));

        xejit_op_destroy(op);
    }
    xejit_cache_stats stats;
    CHECK_XEJIT(xejit_engine_cache_stats(engine, &stats));
    /* Two for each graph over pixels, and four that merge. On XeHPG, the first also move by lanes. */
    ck_assert_uint_le(stats.kernels, test_hw_is("xehpg") ? 14 : 10);
}
END_TEST

static void check_refusal(const xejit_group_norm *norm, const xejit_attr *attr, xejit_status status,
                          const char *message)
{
    xejit_op *op;
    ck_assert_int_eq(xejit_group_norm_create(engine, norm, attr, &op), status);
    ck_assert_msg(strstr(xejit_last_error(), message), "%s", xejit_last_error());
}

#define CHECK_INVALID(change, message)                               \
    do {                                                             \
        xejit_group_norm norm = norm_of(views, XEJIT_BACKWARD_DATA); \
        (void)(change);                                              \
        check_refusal(&norm, NULL, XEJIT_INVALID_ARGUMENT, message); \
    } while (0)

START_TEST(a_bad_request_is_told_why)
{
    CHECK_INVALID(norm.groups = 3, "20 channels do not divide into 3 groups");
    CHECK_INVALID(norm.groups = 0, "20 channels do not divide into 0 groups");
    CHECK_INVALID(norm.dst.sizes[3] = 31, "src has size 32 in dimension 3 and diff_dst has 31");
    CHECK_INVALID(norm.diff_src.rank = 3, "src has 4 dimensions and diff_src has 3");
    CHECK_INVALID(norm.diff_src.type = XEJIT_TYPE_NONE, "diff_src");
    CHECK_INVALID(norm.diff_src.strides[1] = 0, "diff_src");
    CHECK_INVALID(norm.src.rank = 1, "src has 1 dimensions");
    CHECK_INVALID(norm.epsilon = NAN, "epsilon is nan");
    CHECK_INVALID(norm.flags = 16, "flags 16");
}
END_TEST

START_TEST(attributes_that_it_lacks_are_refused)
{
    xejit_group_norm forward = norm_of(views, XEJIT_FORWARD), backward = norm_of(views, XEJIT_BACKWARD_DATA);
    xejit_attr *attr;
    CHECK_XEJIT(xejit_attr_create(&attr));
    CHECK_XEJIT(xejit_attr_set_scales(attr, XEJIT_ARG_WEIGHTS, 0, XEJIT_F32));
    check_refusal(&backward, attr, XEJIT_UNIMPLEMENTED, "in backward GroupNorm");
    check_refusal(&forward, attr, XEJIT_UNIMPLEMENTED, "weights scales");
    CHECK_XEJIT(xejit_attr_set_zero_points(attr, XEJIT_ARG_SRC, 0, XEJIT_S32));
    check_refusal(&forward, attr, XEJIT_UNIMPLEMENTED, "zero points of src");
    CHECK_XEJIT(xejit_attr_set_descriptor(attr, "op=map"));
    check_refusal(&forward, attr, XEJIT_INVALID_ARGUMENT, "chooses its own kernels");
    xejit_attr_destroy(attr);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("api");
    tcase_add_loop_test(tests, a_view_is_normalised_and_differentiated, 0, COUNT(views));
    tcase_add_loop_test(tests, groups_that_a_work_group_streams_well_take_one_launch, 0, COUNT(layouts));
    tcase_add_loop_test(tests, misalignment_changes_no_bit, 0, COUNT(layouts));
    tcase_add_loop_test(tests, awkward_data_has_exact_statistics, 0, COUNT(layouts));
    tcase_add_loop_test(tests, sums_of_nothing_are_zero, 0, COUNT(empty_views));
    tcase_add_test(tests, shapes_share_a_few_kernels);
    tcase_add_test(tests, a_bad_request_is_told_why);
    tcase_add_test(tests, attributes_that_it_lacks_are_refused);
    return run_test_case("gnorm-api", tests);
}
