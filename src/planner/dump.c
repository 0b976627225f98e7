/* Printers to call from a debugger. */
#include <stdio.h>

#include "planner/compile.h"

typedef struct Dump {
    const Descriptor *desc;
    const KernelKey *key;
    const Program *program;
} Dump;

static void print(Job *job, void *context)
{
    const Dump *dump = context;
    Text text = {.job = job};
    if (dump->desc)
        print_descriptor(&text, dump->desc);
    else if (dump->key)
        compile_kernel(job, dump->key, (Listings){.plan = &text});
    else
        print_program(&text, dump->program);
    fprintf(stderr, "%s\n", text.chars ? text.chars : "");
}

static void run_dump(Dump dump)
{
    Job job = {0};
    if (job_try(&job, print, &dump) != XEJIT_SUCCESS)
        fprintf(stderr, "%s\n", job.reason);
    job_release(&job);
}

void xejit_dump_descriptor(const Descriptor *desc)
{
    run_dump((Dump){.desc = desc});
}

void xejit_dump_plan(const KernelKey *key)
{
    run_dump((Dump){.key = key});
}

void xejit_dump_program(const Program *program)
{
    run_dump((Dump){.program = program});
}

void xejit_dump_layout(const Layout *layout)
{
    fprintf(stderr, "%d x %d %s, in panels of %d columns with %d row(s) interleaved\n", layout->rows,
            layout->columns, type_name(layout->type), layout->panel, layout->pack);
}
