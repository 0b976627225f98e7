/* Statuses, element types and functions. This header needs no OpenCL. */
#ifndef XEJIT_TYPES_H
#define XEJIT_TYPES_H

typedef enum xejit_status {
    XEJIT_SUCCESS = 0,
    XEJIT_INVALID_ARGUMENT = 1,
    XEJIT_UNIMPLEMENTED = 2,
    XEJIT_OUT_OF_MEMORY = 3,
    XEJIT_UNSUPPORTED_DEVICE = 4,
    XEJIT_OPENCL_ERROR = 5,
    XEJIT_INTERNAL_ERROR = 6,
    XEJIT_FILE_ERROR = 7
} xejit_status;

typedef enum xejit_type {
    XEJIT_TYPE_NONE = 0,
    XEJIT_F32 = 1,
    XEJIT_BF16 = 2,
    XEJIT_F16 = 3,
    XEJIT_S32 = 4,
    XEJIT_S8 = 5,
    XEJIT_U8 = 6,
    XEJIT_TF32 = 7, /* only as a math mode */
    XEJIT_BOOL = 8, /* a byte. This and the rest are for fused kernels and the builder. */
    XEJIT_S16 = 9,
    XEJIT_U16 = 10,
    XEJIT_U32 = 11,
    XEJIT_S64 = 12,
    XEJIT_U64 = 13
} xejit_type;

#define XEJIT_MAX_RANK 6

/* ---- Post-ops ---- */

/* alpha and beta mean what they mean in oneDNN. */
typedef enum xejit_eltwise {
    XEJIT_RELU = 0,
    XEJIT_LINEAR = 1,
    XEJIT_CLIP = 2,
    XEJIT_ROUND = 3,
    XEJIT_SWISH = 4,
    XEJIT_HARDSWISH = 5,
    XEJIT_MISH = 6,
    XEJIT_ELU = 7,
    XEJIT_LOGISTIC = 8,
    XEJIT_ABS = 9,
    XEJIT_EXP = 10,
    XEJIT_LOG = 11,
    XEJIT_SQRT = 12,
    XEJIT_SQUARE = 13,
    XEJIT_POW = 14,
    XEJIT_TANH = 15,
    XEJIT_GELU_ERF = 16,
    XEJIT_GELU_TANH = 17,
    XEJIT_SOFT_RELU = 18,
    XEJIT_HARDSIGMOID = 19
} xejit_eltwise;

typedef enum xejit_binary {
    XEJIT_ADD = 0,
    XEJIT_SUB = 1,
    XEJIT_MUL = 2,
    XEJIT_DIV = 3,
    XEJIT_MIN = 4,
    XEJIT_MAX = 5,
    XEJIT_GE = 6,
    XEJIT_GT = 7,
    XEJIT_LE = 8,
    XEJIT_LT = 9,
    XEJIT_EQ = 10,
    XEJIT_NE = 11,
    XEJIT_PRELU = 12 /* x > 0 ? x : x * operand */
} xejit_binary;

/* ---- Fused kernels ---- */

/* Each means what it means in PyTorch. Operands have one type, except where a comment says otherwise. */
typedef enum xejit_function {
    /* Of one f32 */
    XEJIT_FN_SQRT,
    XEJIT_FN_RSQRT,
    XEJIT_FN_RECIPROCAL,
    XEJIT_FN_EXP,
    XEJIT_FN_EXP2,
    XEJIT_FN_EXPM1,
    XEJIT_FN_LOG,
    XEJIT_FN_LOG2,
    XEJIT_FN_LOG10,
    XEJIT_FN_LOG1P,
    XEJIT_FN_SIN,
    XEJIT_FN_COS,
    XEJIT_FN_TAN,
    XEJIT_FN_ASIN,
    XEJIT_FN_ACOS,
    XEJIT_FN_ATAN,
    XEJIT_FN_SINH,
    XEJIT_FN_COSH,
    XEJIT_FN_TANH,
    XEJIT_FN_ASINH,
    XEJIT_FN_ACOSH,
    XEJIT_FN_ATANH,
    XEJIT_FN_ERF,
    XEJIT_FN_ERFC,
    XEJIT_FN_ERFINV,
    XEJIT_FN_LGAMMA,
    XEJIT_FN_SIGMOID,
    XEJIT_FN_FLOOR,
    XEJIT_FN_CEIL,
    XEJIT_FN_TRUNC,
    XEJIT_FN_ROUND,    /* ties go to even */
    XEJIT_FN_MANTISSA, /* frexp's first result */
    XEJIT_FN_EXPONENT, /* frexp's second, an s32 */
    XEJIT_FN_ISNAN,    /* this and the next two give a bool */
    XEJIT_FN_ISINF,
    XEJIT_FN_SIGNBIT,

    /* Of two f32, or three for FMA */
    XEJIT_FN_DIV,
    XEJIT_FN_ATAN2,
    XEJIT_FN_HYPOT,
    XEJIT_FN_COPYSIGN,
    XEJIT_FN_NEXTAFTER,
    XEJIT_FN_FMA, /* a * b + c, rounded once */

    /* Of f32 or integers. Integers wrap, and dividing one by zero gives 0. */
    XEJIT_FN_NEG,
    XEJIT_FN_ABS,
    XEJIT_FN_SIGN,
    XEJIT_FN_ADD,
    XEJIT_FN_SUB,
    XEJIT_FN_MUL,
    XEJIT_FN_FLOOR_DIV,
    XEJIT_FN_TRUNC_DIV,
    XEJIT_FN_REMAINDER, /* with the divisor's sign */
    XEJIT_FN_FMOD,      /* with the dividend's sign */
    XEJIT_FN_POW,
    XEJIT_FN_MIN, /* this and the next keep a NaN */
    XEJIT_FN_MAX,

    /* Of any type, giving a bool */
    XEJIT_FN_EQ,
    XEJIT_FN_NE,
    XEJIT_FN_LT,
    XEJIT_FN_LE,
    XEJIT_FN_GT,
    XEJIT_FN_GE,

    /* Of integers; the first four of bools too */
    XEJIT_FN_NOT,
    XEJIT_FN_AND,
    XEJIT_FN_OR,
    XEJIT_FN_XOR,
    XEJIT_FN_SHIFT_LEFT, /* a count that is negative, or the width or more, shifts every bit out */
    XEJIT_FN_SHIFT_RIGHT,

    XEJIT_FN_WHERE, /* a bool, and the two values that it chooses between */

    /* Of a seed and a counter, both s64. They are Philox 4x32-10 with that key and counter. */
    XEJIT_FN_RANDOM_BITS,    /* an s64 */
    XEJIT_FN_RANDOM_UNIFORM, /* an f32 in [0, 1) */
    XEJIT_FN_RANDOM_NORMAL,  /* an f32 of mean 0 and variance 1 */
    XEJIT_FN_COUNT
} xejit_function;

typedef enum xejit_reduction {
    XEJIT_REDUCE_SUM,
    XEJIT_REDUCE_PRODUCT,
    XEJIT_REDUCE_MIN, /* a NaN wins here and in the next three */
    XEJIT_REDUCE_MAX,
    XEJIT_REDUCE_ARGMIN, /* an s64: the first winner's row-major position among the reduced dimensions */
    XEJIT_REDUCE_ARGMAX,
    XEJIT_REDUCE_ANY,      /* of bools */
    XEJIT_REDUCE_MEAN,     /* this and the next take f32, and stay accurate far from zero */
    XEJIT_REDUCE_VARIANCE, /* the mean squared distance from the mean */
    XEJIT_REDUCE_COUNT
} xejit_reduction;

#endif
