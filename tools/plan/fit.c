/* Levenberg-Marquardt on the coefficients' logarithms, with Huber's loss. */
#include "fit.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_ITERATIONS = 20 };

static const double OUTLIER = 0.1, PROBE = 1e-3, SETTLED = 1e-3;

typedef struct Point {
    double shifts[MAX_COEFFICIENTS], coefficients[MAX_COEFFICIENTS];
    double loss;
} Point;

/* Each row ends with its right-hand side. */
typedef struct Equations {
    double rows[MAX_COEFFICIENTS][MAX_COEFFICIENTS + 1];
} Equations;

static void evaluate(const Fit *fit, const double *start, Point *point)
{
    point->loss = 0;
    for (int i = 0; i < fit->coefficient_count; i++) {
        point->coefficients[i] = start[i] * exp(point->shifts[i]);
        point->loss += fit->stiffness * point->shifts[i] * point->shifts[i];
    }
    for (int sample = 0; sample < fit->sample_count; sample++) {
        double error = fabs(fit->error(fit->context, point->coefficients, sample));
        point->loss += error < OUTLIER ? error * error : OUTLIER * (2 * error - OUTLIER);
    }
}

static Equations normal_equations(const Fit *fit, Point point)
{
    int count = fit->coefficient_count;
    Equations equations = {0};
    for (int sample = 0; sample < fit->sample_count; sample++) {
        double error = fit->error(fit->context, point.coefficients, sample), slopes[MAX_COEFFICIENTS + 1];
        for (int i = 0; i < count; i++) {
            double kept = point.coefficients[i];
            point.coefficients[i] *= 1 + PROBE;
            slopes[i] = (fit->error(fit->context, point.coefficients, sample) - error) / PROBE;
            point.coefficients[i] = kept;
        }
        slopes[count] = -error;
        double weight = OUTLIER / fmax(fabs(error), OUTLIER);
        for (int i = 0; i < count; i++)
            for (int j = 0; j <= count; j++)
                equations.rows[i][j] += weight * slopes[i] * slopes[j];
    }
    for (int i = 0; i < count; i++) {
        equations.rows[i][i] += fit->stiffness;
        equations.rows[i][count] -= fit->stiffness * point.shifts[i];
    }
    return equations;
}

/* The matrix is positive definite, so elimination needs no pivoting. */
static void take_step(Equations equations, int count, double damping, double *shifts)
{
    for (int i = 0; i < count; i++)
        equations.rows[i][i] += damping;
    for (int pivot = 0; pivot < count; pivot++) {
        for (int i = 0; i < count; i++) {
            double factor = i == pivot ? 0 : equations.rows[i][pivot] / equations.rows[pivot][pivot];
            for (int j = pivot; j <= count; j++)
                equations.rows[i][j] -= factor * equations.rows[pivot][j];
        }
    }
    for (int i = 0; i < count; i++)
        shifts[i] += equations.rows[i][count] / equations.rows[i][i];
}

void fit_coefficients(const Fit *fit, double *coefficients)
{
    Point best = {0};
    evaluate(fit, coefficients, &best);
    Equations equations = normal_equations(fit, best);
    double damping = fit->stiffness;
    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        Point next = best;
        take_step(equations, fit->coefficient_count, damping, next.shifts);
        evaluate(fit, coefficients, &next);
        if (!(next.loss < best.loss)) {
            damping *= 8;
            continue;
        }
        bool has_settled = next.loss > best.loss * (1 - SETTLED);
        best = next;
        if (has_settled)
            break;
        damping /= 3;
        equations = normal_equations(fit, best);
    }
    memcpy(coefficients, best.coefficients, sizeof(double) * (size_t)fit->coefficient_count);
}
