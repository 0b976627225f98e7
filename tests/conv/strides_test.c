/* A deconvolution's work follows its output, whatever its stride. tests/bench/cases/deconv checks the values.
 */
#include "../runtime/fixture.h"

enum { SPATIAL = 3, INPUTS = 4, OUTPUTS = 11, TAPS = 2, SHORTEST_STRIDE = 16 };

typedef struct Layer {
    int64_t groups, inputs, outputs, spacing;
    xejit_type type;
    bool is_transposed; /* else it is the backward data of a convolution */
} Layer;

static const Layer layers[] = {{3, 1, 16, 1, XEJIT_F32, true},
                               {1, 32, 32, 6, XEJIT_BF16, false},
                               {1, 32, 32, 999, XEJIT_BF16, true},
                               {32, 1, 1, 1, XEJIT_F16, true},
                               {32, 1, 1, 999, XEJIT_F32, false}};

/* Padding at the end crops the output. */
static int64_t lanes_launched(const Layer *layer, int axis, int64_t stride)
{
    int64_t small[] = {2, layer->groups * layer->inputs, 2, 2, 2},
            large[] = {2, layer->groups * layer->outputs, 2, 2, 2};
    int64_t weights[] = {layer->groups,
                         layer->is_transposed ? layer->outputs : layer->inputs,
                         layer->is_transposed ? layer->inputs : layer->outputs,
                         1,
                         1,
                         1};
    small[2 + axis] = INPUTS;
    large[2 + axis] = OUTPUTS;
    weights[3 + axis] = TAPS;
    xejit_conv conv = {.direction = layer->is_transposed ? XEJIT_FORWARD : XEJIT_BACKWARD_DATA,
                       .transposed = layer->is_transposed,
                       .strides = {1, 1, 1},
                       .dilations = {1, 1, 1}};
    conv.strides[axis] = stride;
    conv.dilations[axis] = layer->spacing;
    conv.pad_end[axis] = (INPUTS - 1) * stride + (TAPS - 1) * layer->spacing + 1 - OUTPUTS;
    CHECK_XEJIT(xejit_tensor_init(&conv.src, layer->type, 5, layer->is_transposed ? small : large, "axb"));
    CHECK_XEJIT(xejit_tensor_init(&conv.dst, layer->type, 5, layer->is_transposed ? large : small, "axb"));
    CHECK_XEJIT(xejit_tensor_init(&conv.weights, layer->type, 6, weights, "any"));
    xejit_op *op;
    CHECK_XEJIT(xejit_conv_create(engine, &conv, NULL, &op));
    int64_t lanes = 0;
    for (size_t i = 0; i < xejit_op_launch_count(op); i++) {
        xejit_launch launch;
        CHECK_XEJIT(xejit_op_export(op, i, &launch));
        lanes += (int64_t)launch.group_size[0] * launch.group_count[0] * launch.group_count[1] *
                 launch.group_count[2];
    }
    xejit_op_destroy(op);
    return lanes;
}

/* A longer stride leaves more taps idle, which may favour a plan with smaller tiles. */
START_TEST(a_longer_stride_launches_no_more_work)
{
    const Layer *layer = &layers[_i / SPATIAL];
    int64_t shortest = lanes_launched(layer, _i % SPATIAL, SHORTEST_STRIDE);
    ck_assert_int_gt(shortest, 0);
    for (int64_t stride = 100; stride <= 1000000; stride *= 100)
        ck_assert_int_le(lanes_launched(layer, _i % SPATIAL, stride), 2 * shortest);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("strides");
    tcase_add_loop_test(tests, a_longer_stride_launches_no_more_work, 0,
                        SPATIAL * sizeof layers / sizeof *layers);
    return run_test_case("conv-strides", tests);
}
