/* Compares the simulator with PoCL, on the corpus or on random kernels that ocloc compiles. */
#include "sim_exec/compare.h"
#include "sim_exec/random_kernel.h"
#include "support/process.h"

#include <getopt.h>

static const char usage[] =
    "usage: test-sim-corpus [--hw=xehpc|xe2|xe3|xehpg] [--newer] [--simd=N]\n"
    "                       [--options=FOR_OCLOC] [NAME...]\n"
    "       test-sim-corpus [the same options] --random=COUNT [--seed=FIRST] [--print]\n"
    "NAME is a file of tests/corpus, without .cl. --newer takes ocloc from XEJIT_NEWER_TOOLS.\n";

enum { KERNELS_PER_BATCH = 20 };

typedef struct Options {
    const char *hw, *for_ocloc;
    bool newer, print;
    int simd, random_count, seed;
} Options;

typedef struct CorpusFile {
    const char *name;
    bool whole_subgroups, native_simd, not_on_xehpg;
} CorpusFile;

static const CorpusFile corpus[] = {
    {.name = "integer"},
    {.name = "float"},
    {.name = "control"},
    {.name = "memory"},
    {.name = "workgroup"},
    {.name = "double", .not_on_xehpg = true},
    {.name = "subgroup", .whole_subgroups = true},
    {.name = "dpas", .whole_subgroups = true, .native_simd = true},
    {.name = "block2d", .whole_subgroups = true, .native_simd = true, .not_on_xehpg = true},
};

static bool is_xehpg(const Options *options)
{
    return !strcmp(options->hw, "xehpg");
}

static void compare_file(Comparison *comparison, const Options *options, const CorpusFile *file)
{
    if (file->not_on_xehpg && is_xehpg(options))
        return;
    char *path = format_text(XEJIT_SOURCE_DIR "/tests/corpus/%s.cl", file->name),
         *source = read_file(path, NULL);
    require_that(source != NULL, path);
    Batch batch = {file->name,         source,        options->newer ? "" : "-DOLD_COMPILER",
                   options->for_ocloc, options->simd, file->whole_subgroups};
    if (file->native_simd || (file->whole_subgroups && !batch.simd))
        batch.simd = is_xehpg(options) ? 8 : 16;
    compare_batch(comparison, &batch);
    free(source);
    free(path);
}

static void compare_random(Comparison *comparison, const Options *options)
{
    for (int first = 0; first < options->random_count; first += KERNELS_PER_BATCH) {
        char *source;
        size_t length;
        FILE *stream = open_memstream(&source, &length);
        for (int i = first; i < first + KERNELS_PER_BATCH && i < options->random_count; i++)
            write_random_kernel(stream, (unsigned)(options->seed + i), !is_xehpg(options));
        fclose(stream);
        if (options->print)
            fputs(source, stdout);
        compare_batch(comparison, &(Batch){"random", source, "", options->for_ocloc, options->simd, false});
        free(source);
    }
}

static bool parse_options(int count, char **arguments, Options *options)
{
    static const struct option known[] = {
        {"hw", 1, NULL, 'h'},   {"newer", 0, NULL, 'n'}, {"simd", 1, NULL, 'w'},    {"random", 1, NULL, 'r'},
        {"seed", 1, NULL, 's'}, {"print", 0, NULL, 'p'}, {"options", 1, NULL, 'o'}, {0}};
    for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
        switch (option) {
        case 'h': options->hw = optarg; break;
        case 'o': options->for_ocloc = optarg; break;
        case 'n': options->newer = true; break;
        case 'p': options->print = true; break;
        case 'w': options->simd = atoi(optarg); break;
        case 'r': options->random_count = atoi(optarg); break;
        case 's': options->seed = atoi(optarg); break;
        default: return false;
        }
    }
    return true;
}

static bool choose_compiler(const Options *options)
{
    const char *folder = getenv("XEJIT_NEWER_TOOLS");
    char *compiler = options->newer ? format_text("%s/ocloc", folder ? folder : "") : format_text("ocloc");
    ShellResult found = run_shell("command -v '%s'", compiler);
    setenv("XEJIT_SIM_OCLOC", compiler, 1);
    setenv("XEJIT_SIM_HW", options->hw, 1);
    free(found.output);
    free(compiler);
    return found.status == 0;
}

int main(int count, char **arguments)
{
    Options options = {.hw = "xehpc", .for_ocloc = "", .seed = 1};
    Comparison comparison;
    if (!parse_options(count, arguments, &options)) {
        fputs(usage, stderr);
        return EXIT_FAILURE;
    }
    if (!choose_compiler(&options) || !open_comparison(&comparison)) {
        printf("skipped: this needs PoCL and %s\n",
               options.newer ? "the ocloc in XEJIT_NEWER_TOOLS" : "ocloc");
        return EXIT_SKIPPED;
    }
    compare_random(&comparison, &options);
    for (size_t i = 0; i < sizeof corpus / sizeof *corpus && !options.random_count; i++) {
        bool named = optind == count;
        for (int j = optind; j < count; j++)
            named |= !strcmp(arguments[j], corpus[i].name);
        if (named)
            compare_file(&comparison, &options, &corpus[i]);
    }
    printf("%d kernels match PoCL, and %d do not\n", comparison.passed, comparison.failed);
    close_comparison(&comparison);
    return comparison.failed || !comparison.passed ? EXIT_FAILURE : EXIT_SUCCESS;
}
