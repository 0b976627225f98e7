/* Fitting positive coefficients so that predictions match measured times, in relative terms. */
#ifndef PLAN_FIT_H
#define PLAN_FIT_H

enum { MAX_COEFFICIENTS = 24 };

typedef struct Fit {
    int coefficient_count, sample_count;
    /* log(predicted / measured) */
    double (*error)(const void *context, const double *coefficients, int sample);
    const void *context;
    /* What it costs to move a coefficient by a factor of e, against an error of that factor in one sample. So
     * a coefficient that the samples say nothing about stays where it was. */
    double stiffness;
} Fit;

/* Moves the coefficients from where they are. */
void fit_coefficients(const Fit *fit, double *coefficients);

#endif
