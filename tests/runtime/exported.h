/* An operation made with no device. Its blocked weights take a reorder, so it has two launches and scratch.
 */
#ifndef XEJIT_TESTS_RUNTIME_EXPORTED_H
#define XEJIT_TESTS_RUNTIME_EXPORTED_H

#include "fixture.h"

enum { EXPORTED_BYTES = 1 << 16 };
static const Shape exported_shape = {2, 32, 16, 20, 3};

static inline xejit_op *create_offline(void)
{
    xejit_engine *offline;
    xejit_op *op;
    xejit_conv conv = conv_of(exported_shape);
    /* These blocks leave every element where "xba" has it. */
    CHECK_XEJIT(xejit_tensor_init(&conv.weights, XEJIT_F32, 3, conv.weights.sizes, "xBA4b16a"));
    CHECK_XEJIT(xejit_engine_create_offline(test_hw(), 64, &offline));
    CHECK_XEJIT(xejit_conv_create(offline, &conv, NULL, &op));
    xejit_engine_destroy(offline);
    ck_assert_uint_ge(xejit_op_launch_count(op), 2);
    return op;
}

#endif
