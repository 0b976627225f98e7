#include <stdlib.h>

#include "commands.h"
#include "common/environment.h"
#include "common/output.h"
#include "planner/text_file.h"

enum { EXIT_BAD_INPUT = 2, MAX_COUNT = 100000, MAX_EFFORT = 100 };

static const char help[] =
    "Usage: xejit-plan COMMAND [OPTION]...\n"
    "Finds, times and explains the plans that xejit selects among.\n"
    "\n"
    "  --auto-search         search every recipe; write the registry FILE, and FILE.c\n"
    "  --merge               join the files that --auto-search --shard wrote\n"
    "  --search DESCRIPTOR   search for the keys that a descriptor leaves out\n"
    "  --bench DESCRIPTOR    time a descriptor on random problems, beside the registry\n"
    "  --explain PROBLEM     show which plan a problem gets, and why; PROBLEM is as for xejit-bench\n"
    "  --evaluate            compare selected plans with the registry's best, on unseen problems\n"
    "  --census PATTERN      create 10000 random problems, and count the kernels that they need\n"
    "\n"
    "  xejit-plan --auto-search --registry plans.txt\n"
    "  xejit-plan --search prop=fwd src=axb:bf16 iter=ow16\n"
    "  xejit-plan --explain --conv --dt=bf16 mb32ic64ih56oc64kh3ph1\n"
    "\n"
    "Options, as --NAME VALUE or --NAME=VALUE:\n"
    "  --engine DEVICE       " TOOL_DEVICE_CHOICES "; gpu falls back on the simulator\n"
    "  --registry FILE       the registry to write or read; default: XEJIT_REGISTRY\n"
    "  --recipes FILE        default: share/xejit/recipes/HW.recipes\n"
    "  --only TEXT           the recipes whose names hold TEXT; the others keep their plans\n"
    "  --effort FACTOR       on the number of timings; default: the recipes' own\n"
    "  --shard I/N           search part I of N, from 1, into FILE.shard-I-of-N\n"
    "  --timings FILE        keep the measurements here, to reuse them for unchanged kernels\n"
    "  --overwrite           replace a damaged or foreign registry\n"
    "  --problems COUNT      for --census, --bench (16), and each class of --evaluate (16)\n"
    "  --seed NUMBER         draw other problems for those three\n"
    "  --margin PERCENT      the engine's reuse margin, for --census\n"
    "  --verbose             --explain times every plan, and --evaluate lists every problem\n"
    "  --help, --version\n"
    "\n"
    "An interrupted search resumes when it is run again.\n"
    "Exit status: 0, 1 if a kernel was wrong, the device failed or the output was lost, 2 for bad input.\n";

static const struct {
    const char *name;
    Command *run;
    const char *operand; /* or NULL */
    bool reads_registry;
} commands[] = {
    {"--auto-search", auto_search, NULL, false},
    {"--merge", merge_shards, NULL, false},
    {"--search", search_descriptor, "a descriptor", false},
    {"--bench", bench_descriptor, "a descriptor", true},
    {"--explain", explain_problem, "a problem", true},
    {"--evaluate", evaluate_selection, NULL, true},
    {"--census", take_census, "a pattern of problems", true},
};

typedef struct Invocation {
    Job *job;
    char **next; /* argument */
    int command; /* plus one */
    Options options;
    ToolDeviceChoice device;
    Lab lab;
} Invocation;

/* The value, if the next argument is this option, which it then passes. */
static const char *take_value(Invocation *invocation, const char *name)
{
    const char *word = *invocation->next;
    size_t length = strlen(name);
    if (strncmp(word, name, length) != 0 || (word[length] && word[length] != '='))
        return NULL;
    const char *value = word[length] ? word + length + 1 : *++invocation->next;
    if (!value || !*value)
        job_fail(invocation->job, XEJIT_INVALID_ARGUMENT, "%s needs a value", name);
    return value;
}

static bool take_text(Invocation *invocation, const char *name, const char **text)
{
    const char *value = take_value(invocation, name);
    *text = value ? value : *text;
    return value != NULL;
}

static bool take_count(Invocation *invocation, const char *name, int least, int *count)
{
    const char *value = take_value(invocation, name);
    if (!value)
        return false;
    char *end;
    long number = strtol(value, &end, 10);
    if (*end || number < least || number > MAX_COUNT)
        job_fail(invocation->job, XEJIT_INVALID_ARGUMENT, "%s is '%s': expected %d to %d", name, value, least,
                 MAX_COUNT);
    *count = (int)number;
    return true;
}

static bool take_flag(const Invocation *invocation, const char *name, bool *flag)
{
    bool is_named = strcmp(*invocation->next, name) == 0;
    *flag |= is_named;
    return is_named;
}

static bool take_special(Invocation *invocation)
{
    Options *options = &invocation->options;
    const char *value = NULL;
    char *end;
    if (take_text(invocation, "--engine", &value)) {
        if (!tool_parse_device_choice(value, &invocation->device))
            job_fail(invocation->job, XEJIT_INVALID_ARGUMENT,
                     "--engine is '%s': expected " TOOL_DEVICE_CHOICES, value);
    } else if (take_text(invocation, "--effort", &value)) {
        options->effort = strtod(value, &end);
        if (*end || !(options->effort > 0 && options->effort <= MAX_EFFORT))
            job_fail(invocation->job, XEJIT_INVALID_ARGUMENT, "--effort is '%s': expected above 0, up to %d",
                     value, MAX_EFFORT);
    } else if (take_text(invocation, "--shard", &value)) {
        long shard = strtol(value, &end, 10), shards = *end == '/' ? strtol(end + 1, &end, 10) : 0;
        if (*end || shard < 1 || shard > shards || shards > MAX_COUNT)
            job_fail(invocation->job, XEJIT_INVALID_ARGUMENT,
                     "--shard is '%s': expected I/N, with I from 1 to N", value);
        options->shard = (int)shard;
        options->shards = (int)shards;
    }
    return value != NULL;
}

static bool take_command(Invocation *invocation, Text *words)
{
    for (int i = 0; i < (int)COUNT_OF(commands); i++) {
        const char *word = *invocation->next, *name = commands[i].name, *rest = word + strcspn(word, "=");
        if (strncmp(word, name, strlen(name)) != 0 || rest != word + strlen(name))
            continue;
        if (invocation->command)
            job_fail(invocation->job, XEJIT_INVALID_ARGUMENT, "%s and %s: expected one command",
                     commands[invocation->command - 1].name, name);
        invocation->command = i + 1;
        if (*rest)
            text_append(words, "%s%s", words->length ? " " : "", rest + 1);
        return true;
    }
    return false;
}

static void parse_arguments(Job *job, Invocation *invocation)
{
    Options *options = &invocation->options;
    Text words = {.job = job};
    for (; *invocation->next; invocation->next++) {
        if (!(take_command(invocation, &words) || take_special(invocation) ||
              take_text(invocation, "--registry", &options->registry) ||
              take_text(invocation, "--recipes", &options->recipes) ||
              take_text(invocation, "--timings", &options->timings) ||
              take_text(invocation, "--only", &options->only) ||
              take_count(invocation, "--problems", 1, &options->problems) ||
              take_count(invocation, "--margin", 0, &options->margin) ||
              take_count(invocation, "--seed", 0, &options->seed) ||
              take_flag(invocation, "--overwrite", &options->overwrites) ||
              take_flag(invocation, "--verbose", &options->is_verbose)))
            text_append(&words, "%s%s", words.length ? " " : "", *invocation->next);
    }
    options->words = words.chars;
    if (!invocation->command)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "no command was given: see --help");
    const char *name = commands[invocation->command - 1].name,
               *operand = commands[invocation->command - 1].operand;
    if (operand && !words.length)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s needs %s", name, operand);
    if (!operand && words.length)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s does not take '%s': see --help", name, words.chars);
    if (options->shards && commands[invocation->command - 1].run != auto_search)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "--shard belongs to --auto-search");
}

/* A search starts from nothing: the registry that it writes need not exist, or be sound. */
static void prepare_environment(Job *job, Invocation *invocation)
{
    Options *options = &invocation->options;
    Command *command = commands[invocation->command - 1].run;
    tool_adopt_onednn_environment();
    const char *registry = getenv("XEJIT_REGISTRY");
    if (!options->registry && registry && *registry)
        options->registry = copy_string(job, registry);
    if (!commands[invocation->command - 1].reads_registry)
        unsetenv("XEJIT_REGISTRY");
    else if (options->registry)
        setenv("XEJIT_REGISTRY", options->registry, 1);
    if (command != explain_problem) {
        unsetenv("XEJIT_DESC");
        unsetenv("XEJIT_TUNING");
    }
}

static void run(Job *job, void *context)
{
    Invocation *invocation = context;
    invocation->job = job;
    parse_arguments(job, invocation);
    prepare_environment(job, invocation);
    open_lab(job, &invocation->lab, &invocation->device);
    fprintf(stderr, "xejit-plan: %s\n", invocation->lab.device.description);
    commands[invocation->command - 1].run(job, &invocation->lab, &invocation->options);
}

static int run_tool(int argc, char **argv)
{
    if (argc < 2) {
        fputs(help, stderr);
        return EXIT_BAD_INPUT;
    }
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return fputs(help, stdout) < 0;
        if (strcmp(argv[i], "--version") == 0)
            return printf("xejit-plan %s\n", xejit_version()) < 0;
    }
    Invocation invocation = {.next = argv + 1};
    xejit_status status = run_job(run, &invocation);
    if (status != XEJIT_SUCCESS)
        fprintf(stderr, "xejit-plan: %s\n", xejit_last_error());
    close_lab(&invocation.lab);
    if (status == XEJIT_INVALID_ARGUMENT || status == XEJIT_UNIMPLEMENTED || status == XEJIT_FILE_ERROR)
        return EXIT_BAD_INPUT;
    return status != XEJIT_SUCCESS || invocation.lab.wrong_kernels;
}

int main(int argc, char **argv)
{
    return tool_main("xejit-plan", run_tool, argc, argv);
}
