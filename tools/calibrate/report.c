#include "calibrate.h"

#include <math.h>
#include <stdlib.h>

typedef enum Family { DPAS_2D, DPAS_1D, MAD_2D, MAD_1D, DEPTHWISE, FAMILY_COUNT } Family;

static const struct {
    const char *name, *colour;
} families[FAMILY_COUNT] = {{"dpas, 2D messages", "#0072b2"},
                            {"dpas, other messages", "#56b4e9"},
                            {"mad, 2D messages", "#d55e00"},
                            {"mad, other messages", "#e69f00"},
                            {"depthwise", "#009e73"}};

static Family family_of(const Plan *plan)
{
    if (plan->depthwise)
        return DEPTHWISE;
    return plan->dpas ? plan->block_2d ? DPAS_2D : DPAS_1D : plan->block_2d ? MAD_2D : MAD_1D;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values. */
static double quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, ascending);
    return values[(size_t)(share * (double)(count - 1) + 0.5)];
}

/* Counted from the middle, with ties sharing a rank. */
static double rank_of(const double *values, size_t count, double value)
{
    double rank = 0;
    for (size_t i = 0; i < count; i++)
        rank += (value > values[i]) - (value < values[i]);
    return rank;
}

static double rank_correlation(const double *x, const double *y, size_t count)
{
    double xy = 0, xx = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        double rank_x = rank_of(x, count, x[i]), rank_y = rank_of(y, count, y[i]);
        xy += rank_x * rank_y;
        xx += rank_x * rank_x;
        yy += rank_y * rank_y;
    }
    return xy / sqrt(xx * yy);
}

enum { FITTED, MODELLED, FITTED_RATE, MODELLED_RATE, RATIO, ERROR, COLUMNS };

/* A family of FAMILY_COUNT takes them all. `room` holds COLUMNS values for each sample. */
static void print_row(const Sample *samples, size_t count, unsigned half, Family family, double *room,
                      FILE *file)
{
    double *columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = room + i * count;
    size_t taken = 0;
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        if (sample->row % 2 != half || (family != FAMILY_COUNT && family != family_of(sample->plan)))
            continue;
        columns[FITTED][taken] = sample->fitted;
        columns[MODELLED][taken] = sample->modelled;
        columns[FITTED_RATE][taken] = problem_operations(&sample->problem) / sample->fitted;
        columns[MODELLED_RATE][taken] = problem_operations(&sample->problem) / sample->modelled;
        columns[RATIO][taken] = sample->modelled / sample->fitted;
        columns[ERROR][taken++] = fabs(sample->modelled / sample->fitted - 1);
    }
    if (taken < 2)
        return;
    fprintf(file, "%-9s %-21s %8zu %11.1f%% %9.1f%% %12.2f %10.3f %10.3f\n", half ? "held out" : "tuning",
            family == FAMILY_COUNT ? "all" : families[family].name, taken,
            100 * quantile(columns[ERROR], taken, 0.5), 100 * quantile(columns[ERROR], taken, 0.9),
            quantile(columns[RATIO], taken, 0.5), rank_correlation(columns[FITTED], columns[MODELLED], taken),
            rank_correlation(columns[FITTED_RATE], columns[MODELLED_RATE], taken));
}

bool print_summary(const Sample *samples, size_t count, FILE *file)
{
    double *room = calloc(COLUMNS * count + 1, sizeof *room);
    if (!room)
        return false;
    fprintf(file, "%-9s %-21s %8s %12s %10s %12s %10s %10s\n", "half", "plans", "problems", "median error",
            "90% within", "median ratio", "rank: time", "FLOP/s");
    for (unsigned half = 0; half < 2; half++)
        for (unsigned family = 0; family <= FAMILY_COUNT; family++)
            print_row(samples, count, half, (Family)family, room, file);
    free(room);
    return true;
}

/* Both axes run from 1 microsecond over DECADES powers of ten. */
enum { DECADES = 4, DECADE = 120, MARGIN = 60, SIDE = DECADES * DECADE };

static double position(double nanoseconds)
{
    return fmin(fmax(log10(nanoseconds) - 3, 0), DECADES) * DECADE;
}

static void print_axes(FILE *file)
{
    static const char *const labels[DECADES + 1] = {"1 µs", "10 µs", "100 µs", "1 ms", "10 ms"};
    for (int i = 0; i <= DECADES; i++) {
        int at = i * DECADE;
        fprintf(file, "<path d='M%d 0v%dM0 %dh%d' stroke='#ddd'/>\n", at, SIDE, at, SIDE);
        fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n", at, SIDE + 16, labels[i]);
        fprintf(file, "<text x='-5' y='%d' text-anchor='end'>%s</text>\n", SIDE - at + 4, labels[i]);
    }
    double band = log10(1.25) * DECADE;
    fprintf(file, "<path d='M0 %dV%.1fL%.1f 0H%dV%.1fL%.1f %dZ' fill='#0001'/>\n", SIDE, SIDE - band,
            SIDE - band, SIDE, band, band, SIDE);
    fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>oneDNN's fit to hardware</text>\n", SIDE / 2,
            SIDE + 38);
    fprintf(file, "<text transform='translate(-44 %d) rotate(-90)' text-anchor='middle'>modelled</text>\n",
            SIDE / 2);
    fprintf(file, "<text y='-12'>Held-out plans. The grey band is a factor of 1.25 either way.</text>\n");
}

void print_scatter_plot(const Sample *samples, size_t count, FILE *file)
{
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
            "font-size='12'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n<g transform='translate(%d %d)'>\n",
            SIDE + 3 * MARGIN / 2, SIDE + 3 * MARGIN / 2, MARGIN, MARGIN / 2);
    print_axes(file);
    for (unsigned family = 0; family < FAMILY_COUNT; family++) {
        fprintf(file, "<g fill='%s'><text x='12' y='%u'>● %s</text><g fill-opacity='.6'>\n",
                families[family].colour, 22 + 16 * family, families[family].name);
        for (const Sample *sample = samples; sample < samples + count; sample++)
            if (sample->row % 2 && family_of(sample->plan) == family)
                fprintf(file, "<circle cx='%.0f' cy='%.0f' r='2'/>\n", position(sample->fitted),
                        SIDE - position(sample->modelled));
        fputs("</g></g>\n", file);
    }
    fputs("</g></svg>\n", file);
}
