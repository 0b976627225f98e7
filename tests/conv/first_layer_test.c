/* A first layer gives the same bits whether 2D messages load its source or scattered lanes stand in. */
#include "../runtime/fixture.h"

enum { BATCH = 2, CHANNELS = 3, OUTPUTS = 32, HEIGHT = 40, WIDTH = 38, PITCH = 256, TAPS = 7, PADDING = 3 };

static const struct {
    xejit_type type;
    int64_t stride;
} layers[] = {{XEJIT_BF16, 1}, {XEJIT_BF16, 2}, {XEJIT_F16, 1}, {XEJIT_F16, 3}};

/* Sizes that differ widely make the sums round. With `has_infinity`, two elements are infinite. */
static uint16_t *random_halves(const xejit_tensor *tensor, uint64_t seed, bool has_infinity)
{
    size_t count = xejit_tensor_bytes(tensor) / sizeof(uint16_t);
    uint16_t *values = calloc(count, sizeof *values);
    Random random = {seed};
    int span = tensor->type == XEJIT_F16 ? 0x2000 : 0x600;
    for (size_t i = 0; i < count; i++)
        values[i] = (uint16_t)(0x4000 - random_below(&random, span) + 0x8000 * random_below(&random, 2));
    if (has_infinity) /* the last channel of a pixel, which an early load brings to its neighbour's window */
        values[10 * PITCH + 17 * CHANNELS - 1] = values[20 * PITCH + 18 * CHANNELS - 1] =
            tensor->type == XEJIT_F16 ? 0x7C00 : 0x7F80;
    return values;
}

/* The rows have a pitch that suits 2D messages, and a dense copy of them has not. */
START_TEST(a_misaligned_view_gives_the_same_bits)
{
    xejit_type type = layers[_i].type;
    int64_t stride = layers[_i].stride;
    xejit_conv conv = {.strides = {stride, stride},
                       .dilations = {1, 1},
                       .pad_begin = {PADDING, PADDING},
                       .pad_end = {PADDING, PADDING}};
    CHECK_XEJIT(xejit_tensor_init_strided(&conv.src, type, 4, (int64_t[]){BATCH, CHANNELS, HEIGHT, WIDTH},
                                          (int64_t[]){(int64_t)HEIGHT * PITCH, 1, PITCH, CHANNELS}));
    CHECK_XEJIT(xejit_tensor_init(&conv.weights, type, 4, (int64_t[]){OUTPUTS, CHANNELS, TAPS, TAPS}, "xba"));
    CHECK_XEJIT(xejit_tensor_init(
        &conv.dst, XEJIT_F32, 4,
        (int64_t[]){BATCH, OUTPUTS, (HEIGHT - 1) / stride + 1, (WIDTH - 1) / stride + 1}, "axb"));
    xejit_op *op;
    CHECK_XEJIT(xejit_conv_create(engine, &conv, NULL, &op));
    void *src = random_halves(&conv.src, 1, true), *weights = random_halves(&conv.weights, 2, false);
    uint32_t *aligned = (uint32_t *)run_conv(op, device.queue, src, weights, 0);
    uint32_t *moved = (uint32_t *)run_conv(op, device.queue, src, weights, sizeof(float));
    int changed = 0;
    for (size_t i = 0; i < xejit_tensor_bytes(&conv.dst) / sizeof(float); i++)
        changed += aligned[i] != moved[i];
    ck_assert_int_eq(changed, 0);
    free(src);
    free(weights);
    free(aligned);
    free(moved);
    xejit_op_destroy(op);
}
END_TEST

int main(void)
{
    TCase *tests = engine_test_case("first layer");
    tcase_add_loop_test(tests, a_misaligned_view_gives_the_same_bits, 0, sizeof layers / sizeof *layers);
    return run_test_case("conv-first-layer", tests);
}
