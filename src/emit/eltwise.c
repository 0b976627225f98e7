/* Each function's recipes. The polynomials are minimax fits over the intervals given. */
#include "emit/eltwise.h"

#include <math.h>

#include "emit/recipe.h"

// clang-format off
#define X .name = NAME_X
#define ALPHA .name = NAME_ALPHA
#define BETA .name = NAME_BETA
#define Y ALPHA /* a binary function's operand */
#define A .name = NAME_A
#define B .name = NAME_B
#define C .name = NAME_C
#define D .name = NAME_D
#define K(value) .constant = (value)
#define MINUS(term) term, .modifiers = MODIFIER_NEGATE // NOLINT(bugprone-macro-parentheses)
#define ABS(term) term, .modifiers = MODIFIER_ABS // NOLINT(bugprone-macro-parentheses)

#define UNARY(opcode, r, a) {OP_##opcode, CONDITION_NONE, false, {r}, {{a}}}
#define ADD(r, a, b) {OP_ADD, CONDITION_NONE, false, {r}, {{a}, {b}}}
#define MUL(r, a, b) {OP_MUL, CONDITION_NONE, false, {r}, {{a}, {b}}}
#define AND(r, a, b) {OP_AND, CONDITION_NONE, false, {r}, {{a}, {b}}}
#define OR(r, a, b) {OP_OR, CONDITION_NONE, false, {r}, {{a}, {b}}}
#define MASK(r, a, condition, b) {OP_CMP, CONDITION_##condition, false, {r}, {{a}, {b}}}
/* These two prefer a number to a NaN. */
#define MIN(r, a, b) {OP_SEL, CONDITION_LT, false, {r}, {{a}, {b}}}
#define MAX(r, a, b) {OP_SEL, CONDITION_GE, false, {r}, {{a}, {b}}}
/* r = a + b * c, rounded once. UNIT_MAD clamps that to [0, 1], and a NaN to 0. */
#define MAD(r, a, b, c) {OP_MAD, CONDITION_NONE, false, {r}, {{a}, {b}, {c}}}
#define UNIT_MAD(r, a, b, c) {OP_MAD, CONDITION_NONE, true, {r}, {{a}, {b}, {c}}}
/* r = (test `condition` 0) ? yes : no */
#define PICK(r, test, condition, yes, no) {OP_CSEL, CONDITION_##condition, false, {r}, {{yes}, {no}, {test}}}
/* r = isnan(test) ? test : otherwise */
#define KEEP_NAN(r, test, otherwise) PICK(r, ABS(test), GE, otherwise, test)

#define LOG2_E 1.44269504F
#define LN_2 0.693147182F
#define LN_2_REST (-1.90465430e-9F)

/* value = 1 / (1 + 2^value) */
#define SIGMOID_OF_POWER(value) UNARY(EXP2, value, value), ADD(value, value, K(1)), UNARY(INV, value, value)

/* X = dividend / divisor: the reciprocal's quotient, corrected by its remainder. The correction is dropped
 * where it gives NaN, as beside an infinity, or a zero, whose sign it loses. An extreme divisor is scaled
 * first, to keep its reciprocal normal. */
#define DIVIDE(dividend, divisor)           \
    ADD(A, ABS(divisor), K(-0x1p64F)),      \
    ADD(B, ABS(divisor), K(-0x1p-64F)),     \
    PICK(A, A, GT, K(0x1p-32F), K(1)),      \
    PICK(A, B, LT, K(0x1p32F), A),          \
    MUL(B, divisor, A),                     \
    UNARY(INV, C, B),                       \
    MUL(D, C, dividend),                    \
    MAD(X, dividend, MINUS(D), B),          \
    MAD(X, D, X, C),                        \
    PICK(X, ABS(X), GT, X, D),              \
    MUL(X, X, A)

/* X = sqrt(X), with one Newton step, since the math unit may miss a whole root by an ulp. A tiny X is scaled
 * first, or the remainder would underflow. */
#define SQUARE_ROOT                         \
    ADD(A, X, K(-0x1p-64F)),                \
    PICK(B, A, LT, K(0x1p64F), K(1)),       \
    PICK(A, A, LT, K(0x1p-32F), K(1)),      \
    MUL(X, X, B),                           \
    UNARY(SQRT, B, X),                      \
    ADD(C, B, B),                           \
    UNARY(INV, C, C),                       \
    MAD(X, X, MINUS(B), B),                 \
    MAD(X, B, X, C),                        \
    PICK(X, X, GT, X, B),                   \
    MUL(X, X, A)

static const Step leaky_relu[] = {MUL(A, X, ALPHA), PICK(X, X, GT, X, A)};
static const Step plain_relu[] = {PICK(X, X, LT, ALPHA, X)}; /* alpha is the zero */
static const Step linear[] = {MAD(X, BETA, X, ALPHA)};
static const Step clip[] = {MAX(A, X, ALPHA), MIN(A, A, BETA), KEEP_NAN(X, X, A)};
static const Step round_to_even[] = {UNARY(RNDE, X, X)};
static const Step magnitude[] = {UNARY(MOV, X, ABS(X))};
static const Step square[] = {MUL(X, X, X)};
static const Step square_root[] = {SQUARE_ROOT};
static const Step logarithm[] = {UNARY(LOG2, X, X), MUL(X, X, K(LN_2))};
static const Step logistic[] = {MUL(X, X, K(-LOG2_E)), SIGMOID_OF_POWER(X)};
static const Step swish[] = {MUL(B, ALPHA, K(-LOG2_E)), MUL(A, X, B), SIGMOID_OF_POWER(A), MUL(X, X, A)};
static const Step hardswish[] = {UNIT_MAD(A, BETA, X, ALPHA), MUL(X, X, A)};
static const Step hardsigmoid[] = {UNIT_MAD(A, BETA, X, ALPHA), MAD(X, BETA, X, ALPHA), KEEP_NAN(X, X, A)};

/* Rounding x log2(e) loses a residue that grows with x. It comes back as the factor 1 + residue. */
static const Step exponential[] = {
    MUL(A, X, K(LOG2_E)),
    MAD(X, X, A, K(-LN_2)),
    UNARY(EXP2, B, A),
    MAD(X, X, A, K(-LN_2_REST)),
    ADD(A, ABS(X), K(-0.5F)),
    ADD(X, X, K(1)),
    PICK(X, A, LT, X, K(1)),
    MUL(X, X, B)};

/* tanh(log(1 + e)) = n / (n + 2), with n = e (e + 2). It is 1 from x = 20 on. */
static const Step mish[] = {
    MIN(A, X, K(20)),
    MUL(A, A, K(LOG2_E)),
    UNARY(EXP2, A, A),
    ADD(B, A, K(2)),
    MUL(A, A, B),
    ADD(B, A, K(2)),
    UNARY(INV, B, B),
    MUL(A, A, B),
    MUL(X, X, A)};

/* e^x - 1 cancels near 0, so on [-0.5, 0] it is a polynomial. */
static const Step elu[] = {
    MUL(A, X, K(LOG2_E)),
    MAD(B, K(0.0410579208F), X, K(0.00682357155F)),
    UNARY(EXP2, A, A),
    MAD(B, K(0.166568118F), B, X),
    MAD(B, K(0.499995008F), B, X),
    MAD(B, K(1), B, X),
    ADD(A, A, K(-1)),
    MUL(B, B, X),
    ADD(C, X, K(0.5F)),
    PICK(A, C, GT, B, A),
    MUL(A, A, ALPHA),
    PICK(X, X, LT, A, X)};

/* 1 - 2 / (1 + e^2x), and an odd polynomial on [-0.625, 0.625], where that cancels. */
static const Step hyperbolic_tangent[] = {
    MUL(A, X, K(2 * LOG2_E)),
    MUL(C, X, X),
    UNARY(EXP2, A, A),
    MAD(B, K(-0.0519716002F), C, K(0.0152268796F)),
    ADD(A, A, K(1)),
    MAD(B, K(0.133087134F), B, C),
    UNARY(INV, A, A),
    MAD(B, K(-0.333323761F), B, C),
    MAD(B, K(1), B, C),
    MAD(A, K(1), A, K(-2)),
    ADD(C, C, K(-0.390625F)),
    MUL(B, B, X),
    PICK(X, C, LT, B, A)};

/* x Q(|x|) below 0, else x (1 - Q(x)), where Q is the normal tail. log2 Q is a polynomial on [0, 6.5], past
 * which it plunges, so that Q is 0 from 12 on. */
static const Step gelu_erf[] = {
    MAD(A, K(3.09348436e-5F), ABS(X), K(-2.08550317e-6F)),
    MAD(A, K(-0.000148943749F), A, ABS(X)),
    MAD(A, K(-0.000219014645F), A, ABS(X)),
    MAD(A, K(0.00715905456F), A, ABS(X)),
    MAD(A, K(-0.0525533308F), A, ABS(X)),
    MAD(A, K(-0.459192719F), A, ABS(X)),
    MAD(A, K(-1.15110656F), A, ABS(X)),
    MAD(A, K(-1), A, ABS(X)),
    UNARY(EXP2, A, A),
    ADD(B, MINUS(A), K(1)),
    PICK(A, X, LT, A, B),
    MUL(X, X, A)};

/* (1 + tanh(u)) / 2 = 1 / (1 + e^-2u), with u = sqrt(2 / pi) (x + 0.044715 x^3). */
static const Step gelu_tanh[] = {
    MUL(A, X, X),
    MAD(A, K(-2.30220820F), A, K(-0.102943240F)),
    MUL(A, A, X),
    SIGMOID_OF_POWER(A),
    MUL(X, X, A)};

/* With v = alpha x: (v > 0 ? x : 0) + log(1 + e^-|v|) / alpha, which holds where v overflows too.
 * log(1 + e) is a polynomial on [0, 1]. */
static const Step soft_relu[] = {
    UNARY(INV, C, ALPHA),
    MUL(B, X, ALPHA),
    MUL(A, ABS(B), K(-LOG2_E)),
    UNARY(EXP2, A, A),
    PICK(X, B, GT, X, K(-0.0F)),
    MAD(B, K(-0.0300654508F), A, K(0.00536473893F)),
    MAD(B, K(0.0792039813F), B, A),
    MAD(B, K(-0.137537556F), B, A),
    MAD(B, K(0.191536332F), B, A),
    MAD(B, K(-0.248571582F), B, A),
    MAD(B, K(0.33321322F), B, A),
    MAD(B, K(-0.499996479F), B, A),
    MAD(B, K(1), B, A),
    MUL(B, B, A),
    MAD(X, X, B, C)};

/* One turn of square-and-multiply: A = A^2, times X if what is left of the exponent, C, has this bit. */
#define EXPONENT_BIT(bit)                   \
    ADD(D, C, K(-(bit))),                   \
    PICK(C, D, GE, D, C),                   \
    PICK(B, D, GE, X, K(1)),                \
    MUL(A, A, A),                           \
    MUL(A, A, B)

/* X = alpha X^|beta|, for a whole |beta| below WHOLE_EXPONENT_LIMIT. Every factor on the way to a result that
 * f32 holds is one that it holds too, so that result is exact. */
#define WHOLE_POWER                         \
    UNARY(MOV, C, ABS(BETA)),               \
    ADD(D, C, K(-128)),                     \
    PICK(C, D, GE, D, C),                   \
    PICK(A, D, GE, X, K(1)),                \
    EXPONENT_BIT(64), EXPONENT_BIT(32), EXPONENT_BIT(16), EXPONENT_BIT(8), \
    EXPONENT_BIT(4), EXPONENT_BIT(2), EXPONENT_BIT(1), \
    MUL(X, A, ALPHA)

/* C = |X|^beta: 2^(beta log2 |X|), times a factor near 1 that makes up for rounding the logarithm and the
 * product. 1 to any power is 1. */
#define POWER_OF_MAGNITUDE                  \
    UNARY(LOG2, A, ABS(X)),                 \
    UNARY(EXP2, B, MINUS(A)),               \
    MUL(C, A, BETA),                        \
    MAD(B, K(-1), B, ABS(X)),               \
    MAD(A, MINUS(C), A, BETA),              \
    MUL(B, B, BETA),                        \
    UNARY(EXP2, C, C),                      \
    MAD(B, B, A, K(LN_2)),                  \
    ADD(A, ABS(B), K(-0.25F)),              \
    ADD(B, B, K(1)),                        \
    PICK(B, A, LT, B, K(1)),                \
    ADD(A, ABS(X), K(-1)),                  \
    MUL(C, C, B),                           \
    PICK(C, A, EQ, K(1), C)

static const Step power_2[] = {MUL(X, X, X), MUL(X, X, ALPHA)};
static const Step power_3[] = {MUL(A, X, X), MUL(X, X, A), MUL(X, X, ALPHA)};
static const Step power_half[] = {SQUARE_ROOT, MUL(X, X, ALPHA)};
static const Step power_minus_half[] = {SQUARE_ROOT, DIVIDE(K(1), X), MUL(X, X, ALPHA)};
static const Step power_minus_1[] = {DIVIDE(K(1), X), MUL(X, X, ALPHA)};
static const Step power_whole[] = {WHOLE_POWER};
static const Step power_minus_whole[] = {DIVIDE(K(1), X), WHOLE_POWER};
static const Step power_large_even[] = {POWER_OF_MAGNITUDE, MUL(X, C, ALPHA)};
static const Step power_large_odd[] = {POWER_OF_MAGNITUDE, AND(X, X, K(-0.0F)), OR(X, X, C), MUL(X, X, ALPHA)};
/* A negative base gives NaN, unless it is -inf, which x + 0 x takes out of the test. */
static const Step power_fraction[] = {
    POWER_OF_MAGNITUDE,
    MAD(X, X, X, K(0)),
    PICK(X, X, LT, K(NAN), C),
    MUL(X, X, ALPHA)};

#define COMPARISON(condition) {MASK(X, X, condition, Y), AND(X, X, K(1))}
static const Step add[] = {ADD(X, X, Y)};
static const Step subtract[] = {ADD(X, X, MINUS(Y))};
static const Step multiply[] = {MUL(X, X, Y)};
static const Step divide[] = {DIVIDE(X, Y)};
static const Step minimum[] = {MIN(A, X, Y), KEEP_NAN(A, Y, A), KEEP_NAN(X, X, A)};
static const Step maximum[] = {MAX(A, X, Y), KEEP_NAN(A, Y, A), KEEP_NAN(X, X, A)};
static const Step at_least[] = COMPARISON(GE);
static const Step above[] = COMPARISON(GT);
static const Step at_most[] = COMPARISON(LE);
static const Step below[] = COMPARISON(LT);
static const Step equal[] = COMPARISON(EQ);
static const Step unequal[] = COMPARISON(NE);

#define RECIPE(name, steps) {name, steps, COUNT_OF(steps)}

static const Recipe eltwise_recipes[ELTWISE_VARIANT_COUNT] = {
    [XEJIT_RELU] = RECIPE("relu", leaky_relu),
    [XEJIT_LINEAR] = RECIPE("linear", linear),
    [XEJIT_CLIP] = RECIPE("clip", clip),
    [XEJIT_ROUND] = RECIPE("round", round_to_even),
    [XEJIT_SWISH] = RECIPE("swish", swish),
    [XEJIT_HARDSWISH] = RECIPE("hardswish", hardswish),
    [XEJIT_MISH] = RECIPE("mish", mish),
    [XEJIT_ELU] = RECIPE("elu", elu),
    [XEJIT_LOGISTIC] = RECIPE("logistic", logistic),
    [XEJIT_ABS] = RECIPE("abs", magnitude),
    [XEJIT_EXP] = RECIPE("exp", exponential),
    [XEJIT_LOG] = RECIPE("log", logarithm),
    [XEJIT_SQRT] = RECIPE("sqrt", square_root),
    [XEJIT_SQUARE] = RECIPE("square", square),
    [XEJIT_POW] = RECIPE("pow", power_fraction),
    [XEJIT_TANH] = RECIPE("tanh", hyperbolic_tangent),
    [XEJIT_GELU_ERF] = RECIPE("gelu_erf", gelu_erf),
    [XEJIT_GELU_TANH] = RECIPE("gelu_tanh", gelu_tanh),
    [XEJIT_SOFT_RELU] = RECIPE("soft_relu", soft_relu),
    [XEJIT_HARDSIGMOID] = RECIPE("hardsigmoid", hardsigmoid),
    [ELTWISE_PLAIN_RELU] = RECIPE("relu", plain_relu),
    [ELTWISE_POW_2] = RECIPE("pow", power_2),
    [ELTWISE_POW_3] = RECIPE("pow", power_3),
    [ELTWISE_POW_HALF] = RECIPE("pow", power_half),
    [ELTWISE_POW_MINUS_HALF] = RECIPE("pow", power_minus_half),
    [ELTWISE_POW_MINUS_1] = RECIPE("pow", power_minus_1),
    [ELTWISE_POW_WHOLE] = RECIPE("pow", power_whole),
    [ELTWISE_POW_MINUS_WHOLE] = RECIPE("pow", power_minus_whole),
    [ELTWISE_POW_LARGE_EVEN] = RECIPE("pow", power_large_even),
    [ELTWISE_POW_LARGE_ODD] = RECIPE("pow", power_large_odd)};

static const Recipe binary_recipes[BINARY_COUNT] = {
    [XEJIT_ADD] = RECIPE("add", add),
    [XEJIT_SUB] = RECIPE("sub", subtract),
    [XEJIT_MUL] = RECIPE("mul", multiply),
    [XEJIT_DIV] = RECIPE("div", divide),
    [XEJIT_MIN] = RECIPE("min", minimum),
    [XEJIT_MAX] = RECIPE("max", maximum),
    [XEJIT_GE] = RECIPE("ge", at_least),
    [XEJIT_GT] = RECIPE("gt", above),
    [XEJIT_LE] = RECIPE("le", at_most),
    [XEJIT_LT] = RECIPE("lt", below),
    [XEJIT_EQ] = RECIPE("eq", equal),
    [XEJIT_NE] = RECIPE("ne", unequal),
    [XEJIT_PRELU] = RECIPE("prelu", leaky_relu)};
// clang-format on

enum { WHOLE_EXPONENT_LIMIT = 256 }; /* from there on, f32 holds no power but those of 0, 1 and -1 */

static int power_variant(float exponent)
{
    static const struct {
        float exponent;
        int variant;
    } specials[] = {{2, ELTWISE_POW_2},
                    {3, ELTWISE_POW_3},
                    {0.5F, ELTWISE_POW_HALF},
                    {-0.5F, ELTWISE_POW_MINUS_HALF},
                    {-1, ELTWISE_POW_MINUS_1}};
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (exponent == specials[i].exponent)
            return specials[i].variant;
    if (isnan(exponent))
        return XEJIT_POW;
    if (fabsf(exponent) >= 0x1p24F) /* C counts the infinities as even too */
        return ELTWISE_POW_LARGE_EVEN;
    int whole = (int)exponent;
    if ((float)whole != exponent)
        return XEJIT_POW;
    if (fabsf(exponent) < WHOLE_EXPONENT_LIMIT)
        return whole < 0 ? ELTWISE_POW_MINUS_WHOLE : ELTWISE_POW_WHOLE;
    return whole % 2 ? ELTWISE_POW_LARGE_ODD : ELTWISE_POW_LARGE_EVEN;
}

int eltwise_variant(xejit_eltwise function, float alpha, float beta)
{
    switch (function) {
    case XEJIT_RELU: return alpha == 0 ? ELTWISE_PLAIN_RELU : XEJIT_RELU;
    case XEJIT_POW: return power_variant(beta);
    case XEJIT_CLIP:
    case XEJIT_HARDSWISH: /* their clamps would drop a parameter's NaN, which `linear` passes on */
        return isnan(alpha) || isnan(beta) ? XEJIT_LINEAR : (int)function;
    default: return (int)function;
    }
}

void emit_eltwise(Program *program, int variant, int count, Operand values, Operand alpha, Operand beta,
                  int flag)
{
    emit_recipe(program, &eltwise_recipes[variant], count, values, with_stride(alpha, 0),
                with_stride(beta, 0), flag);
}

void emit_binary(Program *program, xejit_binary function, int count, Operand values, Operand operand,
                 int flag)
{
    emit_recipe(program, &binary_recipes[function], count, values, operand, no_operand, flag);
}

bool eltwise_uses_alpha(int variant)
{
    return recipe_reads(&eltwise_recipes[variant], NAME_ALPHA);
}

bool eltwise_uses_beta(int variant)
{
    return recipe_reads(&eltwise_recipes[variant], NAME_BETA);
}

const char *eltwise_name(int variant)
{
    return eltwise_recipes[variant].name;
}

const char *binary_name(xejit_binary function)
{
    return binary_recipes[function].name;
}
