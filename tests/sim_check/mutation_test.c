/* Removes the dependency annotations of xejit's kernels one at a time. An audit must catch at least 95% of
 * the mutants, and a second analysis must find every survivor redundant.
 *
 *   test-sim-mutation             a sample of the mutants of a sample of the registries' kernels
 *   test-sim-mutation --all       every mutant of every kernel in them
 *   test-sim-mutation ZEBIN...    every mutant of these, listing the survivors */
#include "sim/check/audit.h"
#include "sim/check/rules.h"
#include "sim_check/mutants.h"
#include "support/process.h"
#include "support/random.h"

enum { SAMPLED_KERNELS = 24, SAMPLED_MUTANTS = 100, REQUIRED_PERCENT = 95, CROSS_CHECK_ONE_IN = 8 };

typedef struct Tally {
    bool lists_survivors;
    size_t kernels, faults, cross_checked;
    size_t mutants[REMOVAL_COUNT], caught[REMOVAL_COUNT], survivors[REMOVAL_COUNT][REDUNDANCY_COUNT];
} Tally;

static const char *const removal_names[REMOVAL_COUNT] = {"distance", ".src wait", ".dst wait", "token"};
static const char *const redundancy_names[REDUNDANCY_COUNT] = {"repeated", "early", "ordered", "unused",
                                                               "UNEXPLAINED"};

static void try_mutant(Tally *tally, const SimKernel *kernel, const Mutant *mutant)
{
    SimReport report;
    SimKernel *mutated = mutated_kernel(kernel, mutant);
    tally->mutants[mutant->removal]++;
    if (!sim_audit(mutated, &report)) {
        /* A second opinion that found everything redundant would show nothing. */
        if (++tally->caught[mutant->removal] % CROSS_CHECK_ONE_IN == 0 && mutant->removal != REMOVE_TOKEN) {
            tally->cross_checked++;
            if (explain_survivor(kernel, mutated, mutant) != NOT_REDUNDANT) {
                tally->faults++;
                printf("the second analysis misses: %s\n", report.text);
            }
        }
    } else {
        Redundancy redundancy = explain_survivor(kernel, mutated, mutant);
        tally->survivors[mutant->removal][redundancy]++;
        tally->faults += redundancy == NOT_REDUNDANT;
        if (tally->lists_survivors || redundancy == NOT_REDUNDANT)
            printf("%s: %s %s (token %u) at %s\n", kernel->info.name, redundancy_names[redundancy],
                   removal_names[mutant->removal], mutant->token,
                   sim_cite(&kernel->instructions[mutant->index]).text);
    }
    sim_kernel_destroy(mutated);
}

static void try_zebin(Tally *tally, const char *path, size_t most_mutants)
{
    size_t size, count;
    uint8_t *bytes = (uint8_t *)read_file(path, &size);
    require_that(bytes != NULL, path);
    SimKernel *kernel = kernel_of_zebin(bytes, size);
    Mutant *mutants = list_mutants(kernel, &count);
    Random random = {++tally->kernels};
    SimReport report;
    if (!sim_audit(kernel, &report)) {
        printf("unmutated, %s\n", report.text);
        tally->faults++;
        count = 0;
    }
    /* Each is taken with the chance that leaves the sample its size. */
    for (size_t i = 0, wanted = count < most_mutants ? count : most_mutants; wanted; i++) {
        if (random_bits(&random) % (count - i) < wanted) {
            try_mutant(tally, kernel, &mutants[i]);
            wanted--;
        }
    }
    free(mutants);
    sim_kernel_destroy(kernel);
    free(bytes);
}

/* Every kernel is audited, sampled or not. */
static void try_registries(Tally *tally, bool all)
{
    ShellResult plans =
        run_shell("grep -h '^hw=' '%s'/registry/*.txt | sed 's/ *[#|].*//'", XEJIT_SOURCE_DIR);
    size_t count = 0, number = 0;
    for (const char *c = plans.output; *c; c++)
        count += *c == '\n';
    char *folder = make_temporary_folder(), *path = format_text("%s/kernel.zebin", folder), *rest;
    for (char *plan = strtok_r(plans.output, "\n", &rest); plan;
         plan = strtok_r(NULL, "\n", &rest), number++) {
        ShellResult generated = run_shell("'%s/bin/xejit-gen' -o '%s' '%s'", XEJIT_BINARY_DIR, path, plan);
        size_t faults = tally->faults;
        bool sampled = count <= SAMPLED_KERNELS || number * SAMPLED_KERNELS % count < SAMPLED_KERNELS;
        if (generated.status == 0)
            try_zebin(tally, path, all ? SIZE_MAX : sampled ? SAMPLED_MUTANTS : 0);
        else
            tally->faults++;
        if (tally->faults > faults)
            printf("in %s\n%s", plan, generated.output);
        free(generated.output);
    }
    free(path);
    remove_temporary_folder(folder);
    free(plans.output);
}

static bool summarise(const Tally *tally)
{
    size_t mutants = 0, caught = 0;
    printf("%-10s %8s %8s", "removed", "mutants", "caught");
    for (int redundancy = 0; redundancy < REDUNDANCY_COUNT; redundancy++)
        printf(" %11s", redundancy_names[redundancy]);
    for (int removal = 0; removal < REMOVAL_COUNT; removal++) {
        printf("\n%-10s %8zu %8zu", removal_names[removal], tally->mutants[removal], tally->caught[removal]);
        for (int redundancy = 0; redundancy < REDUNDANCY_COUNT; redundancy++)
            printf(" %11zu", tally->survivors[removal][redundancy]);
        mutants += tally->mutants[removal];
        caught += tally->caught[removal];
    }
    /* An audit refuses any send or dpas without a token, so the waits alone are the harder test. */
    size_t waits = mutants - tally->mutants[REMOVE_TOKEN],
           caught_waits = caught - tally->caught[REMOVE_TOKEN];
    if (!waits) {
        puts("\nthere were no mutants");
        return false;
    }
    printf(
        "\n%zu kernels: caught %zu of %zu mutants (%.1f%%), and %zu of the %zu that lack a wait (%.1f%%)\n",
        tally->kernels, caught, mutants, 100.0 * (double)caught / (double)mutants, caught_waits, waits,
        100.0 * (double)caught_waits / (double)waits);
    printf("the second analysis was also asked about %zu of those caught\n", tally->cross_checked);
    return 100 * caught >= REQUIRED_PERCENT * mutants && 100 * caught_waits >= REQUIRED_PERCENT * waits &&
           !tally->faults;
}

int main(int argc, char **argv)
{
    bool all = argc == 2 && strcmp(argv[1], "--all") == 0;
    Tally tally = {.lists_survivors = argc > 1 && !all};
    if (!tally.lists_survivors)
        try_registries(&tally, all);
    for (int i = 1; tally.lists_survivors && i < argc; i++)
        try_zebin(&tally, argv[i], SIZE_MAX);
    return summarise(&tally) ? EXIT_SUCCESS : EXIT_FAILURE;
}
