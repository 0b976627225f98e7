/* xejit-gen: a descriptor or a fused kernel's text in, and its code out. It needs no device. */
#include <stdio.h>

#include "common/output.h"
#include "gen/fused.h"
#include "ir/clock.h"
#include "planner/compile.h"

typedef enum Form { FORM_ZEBIN, FORM_ASM, FORM_IR, FORM_PLAN, FORM_DEFAULT } Form;

typedef struct Command {
    int argc;
    char **argv;
    const char *output;
    Form form;
    bool prints_time, is_fused;
    const char **words; /* the other arguments */
    int word_count;
    FusedFile fused;
} Command;

static void print_help(Job *job)
{
    Text keys = {.job = job};
    print_descriptor_help(&keys);
    printf("usage: xejit-gen [-o FILE] [--emit=zebin|asm|ir|plan] [--time] DESCRIPTOR...\n"
           "       xejit-gen [those] --fused [--hw=xehpc] [--launch=N] FILE WORD...\n\n"
           "Generates one kernel. The default is zebin with -o, and asm (IGA syntax) without.\n"
           "--time prints create_ms=N: from descriptor to finished zebin, with no cache.\n\n"
           "A descriptor is one word or many, as key=value or --key value:\n%s\n"
           "Example: xejit-gen src=axb:bf16 wei=axcb:bf16 dst=axb:bf16 iter=ic32oc64ow32 tg=oc2ow4 2d=1\n\n"
           "With --fused it lists each launch of the kernel in FILE. The words are:\n" FUSED_WORDS_HELP,
           keys.chars);
}

static Form parse_form(Job *job, const char *name)
{
    static const char *const names[] = {"zebin", "asm", "ir", "plan"};
    for (Form form = 0; form < FORM_DEFAULT; form++)
        if (strcmp(name, names[form]) == 0)
            return form;
    job_fail(job, XEJIT_INVALID_ARGUMENT, "--emit has the value '%s': expected zebin, asm, ir or plan", name);
}

/* Returns whether there is a kernel to make. */
static bool parse_arguments(Job *job, Command *command)
{
    command->words = JOB_NEW(job, const char *, command->argc);
    for (int i = 1; i < command->argc; i++) {
        const char *argument = command->argv[i];
        if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            print_help(job);
            return false;
        }
        if (strcmp(argument, "--version") == 0) {
            printf("xejit-gen %s\n", xejit_version());
            return false;
        }
        if (strcmp(argument, "-o") == 0 && i + 1 == command->argc)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "-o needs a file's name");
        if (strcmp(argument, "-o") == 0)
            command->output = command->argv[++i];
        else if (strncmp(argument, "--emit=", 7) == 0)
            command->form = parse_form(job, argument + 7);
        else if (strcmp(argument, "--time") == 0)
            command->prints_time = true;
        else if (strcmp(argument, "--fused") == 0)
            command->is_fused = true;
        else
            command->words[command->word_count++] = argument;
    }
    return true;
}

static void write_output(Job *job, const char *path, const void *data, size_t size)
{
    ToolOutput file = {.stream = stdout};
    if (!path || tool_open_output(&file, path))
        fwrite(data, 1, size, file.stream);
    if (path && !tool_close_output(&file))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "cannot write %s: %s", path, strerror(file.error));
}

/* Writes one kernel's zebin, or the listings of any number. */
static void write_kernels(Job *job, const Command *command, Step *const *steps, int count)
{
    if (command->form == FORM_ZEBIN) {
        if (count != 1)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "the operation has %d launches, and a zebin holds one%s",
                     count, count ? ": add --launch=N" : "");
        Bytes zebin = compile_kernel(job, &steps[0]->key, (Listings){0}).zebin;
        write_output(job, command->output, zebin.data, zebin.size);
        return;
    }
    Text text = {.job = job};
    text_append(&text, "%s", "");
    for (int i = 0; i < count; i++) {
        if (count > 1)
            text_append(&text, "%s// launch %d\n", i ? "\n" : "", i);
        compile_kernel(job, &steps[i]->key,
                       (Listings){.plan = command->form == FORM_PLAN ? &text : NULL,
                                  .ir = command->form == FORM_IR ? &text : NULL,
                                  .assembly = command->form == FORM_ASM ? &text : NULL});
    }
    write_output(job, command->output, text.chars, text.length);
}

/* These two return the milliseconds that creation took. */
static double run_descriptor(Job *job, const Command *command)
{
    Text text = {.job = job};
    for (int i = 0; i < command->word_count; i++)
        text_append(&text, " %s", command->words[i]);
    if (!text.length)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "no descriptor given: see xejit-gen --help");
    Step *step = JOB_NEW(job, Step, 1);
    Descriptor desc;
    double start = milliseconds_now();
    parse_descriptor(job, text.chars, &desc);
    key_from_descriptor(&desc, &step->key);
    compile_kernel(job, &step->key, (Listings){0});
    double elapsed = milliseconds_now() - start;
    write_kernels(job, command, &step, 1);
    return elapsed;
}

static double run_fused(Job *job, Command *command)
{
    open_fused_file(job, &command->fused, command->words, command->word_count);
    write_kernels(job, command, command->fused.steps, command->fused.step_count);
    return command->fused.create_milliseconds;
}

static void run(Job *job, void *context)
{
    Command *command = context;
    if (!parse_arguments(job, command))
        return;
    if (command->form == FORM_DEFAULT)
        command->form = command->output ? FORM_ZEBIN : FORM_ASM;
    double elapsed = command->is_fused ? run_fused(job, command) : run_descriptor(job, command);
    /* A zebin on standard output must stay whole. */
    if (command->prints_time)
        fprintf(command->form == FORM_ZEBIN && !command->output ? stderr : stdout, "create_ms=%.4f\n",
                elapsed);
}

static int run_tool(int argc, char **argv)
{
    Job job = {0};
    Command command = {.argc = argc, .argv = argv, .form = FORM_DEFAULT};
    xejit_status status = job_try(&job, run, &command);
    if (status != XEJIT_SUCCESS)
        fprintf(stderr, "xejit-gen: %s%s\n", status == XEJIT_UNIMPLEMENTED ? "UNIMPLEMENTED: " : "",
                job.reason);
    close_fused_file(&command.fused);
    job_release(&job);
    if (status == XEJIT_SUCCESS)
        return 0;
    return status == XEJIT_INVALID_ARGUMENT || status == XEJIT_FILE_ERROR ? 2 : 1;
}

int main(int argc, char **argv)
{
    return tool_main("xejit-gen", run_tool, argc, argv);
}
