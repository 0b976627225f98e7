/* xejit-gen: one descriptor in, one kernel out. It needs no device. */
#include <stdio.h>

#include "common/output.h"
#include "ir/clock.h"
#include "planner/compile.h"

typedef enum Form { FORM_ZEBIN, FORM_ASM, FORM_IR, FORM_PLAN, FORM_DEFAULT } Form;

typedef struct Command {
    int argc;
    char **argv;
    const char *output;
    Form form;
    bool prints_time;
    Text descriptor;
} Command;

static void print_help(Job *job)
{
    Text keys = {.job = job};
    print_descriptor_help(&keys);
    printf("usage: xejit-gen [-o FILE] [--emit=zebin|asm|ir|plan] [--time] DESCRIPTOR...\n\n"
           "Generates one kernel. The default is zebin with -o, and asm (IGA syntax) without.\n"
           "--time prints create_ms=N: from descriptor to finished zebin, with no cache.\n\n"
           "A descriptor is one word or many, as key=value or --key value:\n%s\n"
           "Example: xejit-gen src=axb:bf16 wei=axcb:bf16 dst=axb:bf16 iter=ic32oc64ow32 tg=oc2ow4 2d=1\n",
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
        else
            text_append(&command->descriptor, " %s", argument);
    }
    if (!command->descriptor.length)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "no descriptor given: see xejit-gen --help");
    return true;
}

static Binary compile(Job *job, const char *text, Listings listings)
{
    Descriptor desc;
    KernelKey key;
    parse_descriptor(job, text, &desc);
    key_from_descriptor(&desc, &key);
    return compile_kernel(job, &key, listings);
}

static void write_output(Job *job, const char *path, const void *data, size_t size)
{
    ToolOutput file = {.stream = stdout};
    if (!path || tool_open_output(&file, path))
        fwrite(data, 1, size, file.stream);
    if (path && !tool_close_output(&file))
        job_fail(job, XEJIT_INVALID_ARGUMENT, "cannot write %s: %s", path, strerror(file.error));
}

static void run(Job *job, void *context)
{
    Command *command = context;
    if (!parse_arguments(job, command))
        return;
    double start = milliseconds_now();
    Binary binary = compile(job, command->descriptor.chars, (Listings){0});
    double elapsed = milliseconds_now() - start;

    Form form = command->form != FORM_DEFAULT ? command->form : command->output ? FORM_ZEBIN : FORM_ASM;
    if (form == FORM_ZEBIN) {
        write_output(job, command->output, binary.zebin.data, binary.zebin.size);
    } else {
        Text text = {.job = job};
        compile(job, command->descriptor.chars,
                (Listings){.plan = form == FORM_PLAN ? &text : NULL,
                           .ir = form == FORM_IR ? &text : NULL,
                           .assembly = form == FORM_ASM ? &text : NULL});
        write_output(job, command->output, text.chars, text.length);
    }
    /* A zebin on standard output must stay whole. */
    if (command->prints_time)
        fprintf(form == FORM_ZEBIN && !command->output ? stderr : stdout, "create_ms=%.4f\n", elapsed);
}

static int run_tool(int argc, char **argv)
{
    Job job = {0};
    Command command = {.argc = argc, .argv = argv, .form = FORM_DEFAULT, .descriptor = {.job = &job}};
    xejit_status status = job_try(&job, run, &command);
    if (status != XEJIT_SUCCESS)
        fprintf(stderr, "xejit-gen: %s%s\n", status == XEJIT_UNIMPLEMENTED ? "UNIMPLEMENTED: " : "",
                job.reason);
    job_release(&job);
    if (status == XEJIT_SUCCESS)
        return 0;
    return status == XEJIT_INVALID_ARGUMENT ? 2 : 1;
}

int main(int argc, char **argv)
{
    return tool_main("xejit-gen", run_tool, argc, argv);
}
