/* Files as released versions wrote them. They are never regenerated: a new format adds its own. */
#include "compatibility/lists.h"
#include "planner/compile.h"
#include "planner/tuning.h"

typedef struct Stored {
    const char *name;
    Hw hw;
} Stored;

static const Stored registries[] = {{"stored/xehpc-2.registry", HW_XEHPC},
                                    {"stored/xehpg-2.registry", HW_XEHPG}};
static const Stored tunings[] = {{"stored/xehpc-1.tuning", HW_XEHPC}, {"stored/xehpg-1.tuning", HW_XEHPG}};

/* The lines after the heading. */
static char *next_entry(char **rest)
{
    char *line = next_line(rest);
    line = strncmp(line, "xejit-", strlen("xejit-")) == 0 ? next_line(rest) : line;
    return strcmp(line, "end") == 0 ? NULL : line;
}

static void expect_costs(const double *costs, const char *text)
{
    for (char *end; *text; text = end, costs++) {
        double stored = strtod(text, &end);
        ck_assert_double_eq_tol(*costs, stored, stored * 1e-9);
    }
}

static void expect_descriptor(Job *job, const Descriptor *desc, const char *stored)
{
    Text text = {.job = job};
    print_descriptor(&text, desc);
    ck_assert_msg(has_words(text.chars, stored), "%s\nwas read as %s", stored, text.chars);
}

static void check_registry(Job *job, void *context)
{
    const Stored *stored = context;
    char *text = read_list(stored->name), *rest = text;
    Registry registry = parse_registry(job, text, stored->name, stored->hw);
    expect_costs(registry.device.costs, split_at(next_entry(&rest), " | "));
    int count = 0;
    for (char *line; (line = next_entry(&rest)); count++) {
        ck_assert_int_lt(count, registry.count);
        const Plan *plan = &registry.plans[count];
        expect_costs(plan->model.costs, split_at(line, " | "));
        expect_descriptor(job, &plan->desc, line);
        /* Selection passes over a plan that has outgrown its registers, and says nothing. */
        KernelKey key;
        key_from_descriptor(&plan->desc, &key);
        compile_kernel(job, &key, (Listings){0});
    }
    ck_assert_int_eq(count, registry.count);
    free(text);
}

static void expect_to_succeed(void (*check)(Job *, void *), const Stored *stored)
{
    Job job = {0};
    ck_assert_msg(job_try(&job, check, (void *)stored) == XEJIT_SUCCESS, "%s: %s", stored->name, job.reason);
    job_release(&job);
}

START_TEST(a_registry_opens_whole)
{
    expect_to_succeed(check_registry, &registries[_i]);
}
END_TEST

/* Runs the problem, and checks its result and its contraction's kernel, which has no `ext`. */
static void expect_kernel(const char *variable, const Stored *stored, const char *problem, char *plan)
{
    char *extensions = strstr(plan, " ext=");
    if (extensions)
        *extensions = '\0';
    ShellResult result = run_shell(WITH_TOOLS "%s='" THIS_FOLDER "%s' xejit-bench --engine=sim:%s -v5 %s",
                                   variable, stored->name, target_of(stored->hw)->name, problem);
    bool is_used = false;
    for (const char *kernel = result.output; (kernel = strstr(kernel + 1, "\nkernel: "));)
        is_used |= has_words(kernel + 1, plan);
    ck_assert_msg(result.status == 0 && is_used, "%s should run %s:\n%.1500s", problem, plan, result.output);
    free(result.output);
}

START_TEST(a_registry_selects_by_its_costs)
{
    const Stored stored = {"stored/choices-2.registry", HW_XEHPC};
    char *text = read_list(stored.name), *rest = text;
    int count = 0;
    for (char *line; (line = next_entry(&rest));) {
        if (!strstr(line, " # "))
            continue;
        const char *problem = split_at(line, " # ");
        line[strcspn(line, "|")] = '\0';
        expect_kernel("XEJIT_REGISTRY", &stored, problem, line);
        count++;
    }
    ck_assert_int_eq(count, 4);
    free(text);
}
END_TEST

static void check_tuning(Job *job, void *context)
{
    const Stored *stored = context;
    char *text = read_list(stored->name), *rest = text, *folder = make_temporary_folder();
    char *path = format_text("%s/saved", folder);
    write_file(path, text, strlen(text));
    Tuning *tuning = JOB_NEW(job, Tuning, 1);
    load_tuning(job, tuning, path, stored->hw);
    ck_assert(strcmp(revised_tuning(job, tuning, 0, path, stored->hw), text) == 0);
    for (char *line; (line = next_entry(&rest));) {
        char *plan = split_at(line, " | "), *splits = split_at(plan, " | ");
        const Tuned *tuned = find_tuned(tuning, strtoull(line, NULL, 16));
        ck_assert_msg(tuned, "%s was lost", line);
        expect_descriptor(job, &tuned->plan.desc, plan);
        ck_assert_int_eq(tuned->splits, strtol(splits, NULL, 10));
    }
    free(path);
    remove_temporary_folder(folder);
    free(text);
}

START_TEST(a_tuning_file_opens_and_is_saved_whole)
{
    expect_to_succeed(check_tuning, &tunings[_i]);
}
END_TEST

START_TEST(a_tuning_file_decides_its_problems)
{
    const Stored *stored = &tunings[_i];
    char *text = read_list(stored->name), *rest = text;
    for (char *line; (line = next_entry(&rest));) {
        char *descriptor = split_at(line, " | "), *splits = split_at(descriptor, " | ");
        const char *problem = split_at(splits, " # ");
        /* The formats before `fma` follow the problem. */
        char *plan = format_text("%s%s", strtol(splits, NULL, 10) > 1 ? "stream_k=1 " : "",
                                 strstr(descriptor, "fma="));
        /* The registry might choose the same plan, so it has none. */
        expect_kernel("XEJIT_REGISTRY='" THIS_FOLDER "stored/empty-2.registry' XEJIT_TUNING", stored, problem,
                      plan);
        free(plan);
    }
    free(text);
}
END_TEST

/* Two users' stored files, joined by hand, and then tuned further on one of the GPUs. */
START_TEST(a_tuning_file_keeps_its_lines_when_a_winner_is_added)
{
    char *folder = make_temporary_folder();
    ShellResult result = run_shell(
        WITH_TOOLS "cd '%s' && stored='" THIS_FOLDER "stored' && { sed '$d' \"$stored/xehpc-1.tuning\"; "
                   "sed 1d \"$stored/xehpg-1.tuning\"; } | tee before >after && XEJIT_TUNING=after "
                   "xejit-bench --engine=sim:%s --tune --matmul 8x32:32x16 >log 2>&1; "
                   "diff before after | grep -o '^[<>]'",
        folder, target_of(tunings[_i].hw)->name);
    ck_assert_str_eq(result.output, ">\n");
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

#define REGISTRY "XEJIT_REGISTRY", "choices-2.registry", "--matmul --dt=bf16 64x64:64x64"
#define TUNING "XEJIT_TUNING", "xehpc-1.tuning", "--matmul --dt=bf16 24x1024:1024x64"

/* Files as editors and people leave them. */
static const struct {
    const char *variable, *file, *problem, *edit, *output;
} edits[] = {
    {REGISTRY, "s/ /\\t/g; s/e+08/E+08/; s/$/\\r/", "iter=k16m8n16 tg=m2"},
    {REGISTRY, "3s/ 2950/\\xc2\\xa02950/", "edited:3: column 9 has the byte 0xC2"},
    {REGISTRY, "3s/0\\./0,/", "edited:3: '0,0003324' is not a positive number below 1e30, such as 0.25"},
    {REGISTRY, "3p", "edited:4: a second 'device' line"},
    {REGISTRY, "1s/2/3/", "edited:1: format version 3, and this xejit reads 2"},
    {TUNING, "3s/^[0-9a-f]*/\\U&/; 3s/iter=[^ ]*/iter=k48m3n16/; 3p", "iter=k48m3n16"},
    {TUNING, "3{p; s/| [0-9]* #/| 7 #/}", "edited:4: an earlier line has another plan for 8c9745b44d997421"},
};

START_TEST(an_edited_file_is_read_or_its_fault_named)
{
    char *folder = make_temporary_folder();
    ShellResult result =
        run_shell(WITH_TOOLS "cd '%s' && sed '%s' '" THIS_FOLDER
                             "stored/%s' >edited && %s=edited xejit-bench --engine=sim -v5 %s",
                  folder, edits[_i].edit, edits[_i].file, edits[_i].variable, edits[_i].problem);
    ck_assert_msg(strstr(result.output, edits[_i].output), "%.1000s", result.output);
    free(result.output);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("files");
    tcase_add_loop_test(tests, a_registry_opens_whole, 0, COUNT_OF(registries));
    tcase_add_test(tests, a_registry_selects_by_its_costs);
    tcase_add_loop_test(tests, a_tuning_file_opens_and_is_saved_whole, 0, COUNT_OF(tunings));
    tcase_add_loop_test(tests, a_tuning_file_decides_its_problems, 0, COUNT_OF(tunings));
    tcase_add_loop_test(tests, a_tuning_file_keeps_its_lines_when_a_winner_is_added, 0, COUNT_OF(tunings));
    tcase_add_loop_test(tests, an_edited_file_is_read_or_its_fault_named, 0, COUNT_OF(edits));
    return run_test_case("compatibility-files", tests);
}
