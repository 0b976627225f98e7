/* The error functions and the logarithm of the gamma function. */
#include "ir/expand_float.h"

/* On [-1, 1]. */
static Expr near_erf(Expr x)
{
    return mad(x,
               POLYNOMIAL(mul(x, x), 0.128379166, -0.37612626, 0.112835787, -0.0268533472, 0.0051871622,
                          -0.00079978531, 7.80690316e-05),
               x);
}

/* log2(erfc(x)) is a polynomial on [1, 4], at whose end erf rounds to 1. */
static Expr error_function(Expr x)
{
    Expr size = magnitude(x),
         tail = rough_exp2(POLYNOMIAL(min_number(size, K(4)), -0.000510294049, -1.62597513, -0.920764923,
                                      -0.14865157, 0.0314584412, -0.0042409529, 0.000267724856));
    return where(ge(size, K(1)), with_sign_of(sub(K(1), tail), x), near_erf(x));
}

/* On [0.5, 10.1], erfc(x) e^(x^2) (x + 1/2) is a polynomial in (x - 2) / (x + 2). Then erfc rounds to 0. */
static Expr complementary_error_function(Expr x)
{
    Expr size = min_number(magnitude(x), K(10.1)), square = mul(size, size);
    Expr bell =
        exp2_of_extended(extended_product((Extended){square, mad(size, size, neg(square))}, -M_LOG2E));
    Expr u = tame_quotient(sub(size, K(2)), add(size, K(2)));
    Expr tail = mul(bell, tame_quotient(POLYNOMIAL(u, 0.638489187, -0.0463818163, -0.0830151141, 0.0820216238,
                                                   -0.0271098278, -0.00397573505, 0.00434955209,
                                                   0.000477164751, -0.00066231424),
                                        add(size, K(0.5))));
    return where(ge(magnitude(x), K(0.5)), where(lt(x, K(0)), sub(K(2), tail), tail), sub(K(1), near_erf(x)));
}

/* With w = -log2(1 - x^2), erfinv(x) / x is a polynomial in w on [0, 7], and in its root on [7, 23]. */
static Expr inverse_error_function(Expr x)
{
    Expr w = neg(rough_log2(mad(neg(x), x, K(1))));
    Expr near =
        POLYNOMIAL(sub(w, K(2)), 1.22361076, 0.173342392, 0.000771851977, -0.000722642173, 3.781755e-05,
                   4.28392514e-06, -5.97919438e-07, -7.24227966e-09, 5.95261573e-09, -3.56979474e-10);
    Expr far =
        POLYNOMIAL(sub(unary(XEJIT_FN_SQRT, w), K(3.5)), 2.74684906, 0.83244133, 0.0081000831, -0.00570067065,
                   0.00358863058, -0.00175407168, 0.000418565149, 7.9511723e-05, -5.31331134e-05);
    return mul(x, where(lt(w, K(7)), near, where(eq(w, K(INFINITY)), w, far)));
}

/* lgamma(1 + t), for 1 + t in [1/2, 4]. It is zero at t = 0 and t = 1, and those factors are taken out. */
static Expr near_log_gamma(Expr t)
{
    Expr u = tame_quotient(sub(t, K(0.5)), add(t, K(2.5)));
    return mul(mad(t, t, neg(t)), POLYNOMIAL(u, 0.483128935, -0.437880278, 0.128327355, -0.150754735,
                                             0.0851041377, -0.0943370089, 0.067029953, -0.0572527088,
                                             0.0293536782, -0.0935459509, 0.101287797));
}

/* Stirling's series, from 4 on. */
static Expr far_log_gamma(Expr x, Extended log)
{
    const double half_log_two_pi = 0.91893853320467274;
    Expr reciprocal = rough_reciprocal(x);
    Expr series = mad(reciprocal, POLYNOMIAL(mul(reciprocal, reciprocal), 1.0 / 12, -1.0 / 360, 1.0 / 1260),
                      K(half_log_two_pi - 0.5));
    return mad(sub(x, K(0.5)), add(sub(log.high, K(1)), log.low), series);
}

/* Within 1/2 of 0, gamma(x) = gamma(1 + x) / x. Further left, gamma(-x) gamma(x) = -pi / (x sin(pi x)). */
static Expr log_gamma(Expr x)
{
    Expr size = magnitude(x), is_tiny = lt(size, K(0.5));
    Extended log = extended_product(extended_log2(size), M_LN2);
    Expr near = near_log_gamma(where(is_tiny, x, sub(size, K(1))));
    Expr direct = where(lt(size, K(4)), where(is_tiny, sub(sub(near, log.low), log.high), near),
                        far_log_gamma(size, log));
    Expr sine = magnitude(sin_pi(sub(x, round_to_even(x))));
    Expr reflected = neg(mad(extended_log2(mul(mul(sine, size), K(M_1_PI))).high, K(M_LN2), direct));
    Expr is_infinite = bit_or(bit_and(le(x, K(0)), eq(round_to_even(x), x)), eq(x, K(INFINITY)));
    return where(is_infinite, K(INFINITY), where(le(x, K(-0.5)), reflected, direct));
}

Expr expand_special(int function, Expr x)
{
    switch (function) {
    case XEJIT_FN_ERF: return error_function(x);
    case XEJIT_FN_ERFC: return complementary_error_function(x);
    case XEJIT_FN_ERFINV: return inverse_error_function(x);
    default: return log_gamma(x);
    }
}
