/* One tuning file, shared by processes, threads, GPUs and its user. */
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/engine.h"
#include "support/check_main.h"
#include "support/process.h"

#define PLAN "op=matmul prop=fwd src=ab:f32 wei=ab:f32 dst=ab:f32 fma=mad simd=16 regs=256 iter=k8m8n16"
#define ENTRY(problem, hw, splits) "000000000000000" #problem " | hw=" #hw " " PLAN " | " #splits
#define HEADING "xejit-tuning 1\n"

enum { WRITERS = 4, WINNERS_EACH = 25 };

static char *folder;

static void enter_folder(void)
{
    folder = make_temporary_folder();
    ck_assert_int_eq(chdir(folder), 0);
    setenv("XEJIT_TUNING", "won", true);
}

static void remove_folder(void)
{
    remove_temporary_folder(folder);
}

static xejit_engine *engine_for(const char *hw)
{
    xejit_engine *engine;
    ck_assert_msg(xejit_engine_create_offline(hw, 8, &engine) == XEJIT_SUCCESS, "%s", xejit_last_error());
    return engine;
}

/* As xejit_op_tune records a winner. The splits tell winners apart. */
static void win(xejit_engine *engine, uint64_t problem, int64_t splits)
{
    Tuned tuned = {.problem = problem, .splits = splits};
    pthread_mutex_lock(&engine->lock);
    parse_descriptor(&engine->arena, PLAN, &tuned.plan.desc);
    tuned.plan.desc.hw = (uint8_t)engine->target->hw;
    add_tuned(&engine->arena, &engine->tuning, &tuned);
    pthread_mutex_unlock(&engine->lock);
}

static void save(xejit_engine *engine, const char *path)
{
    ck_assert_msg(xejit_engine_save_tuning(engine, path) == XEJIT_SUCCESS, "%s", xejit_last_error());
}

static void win_in_new_engine(const char *hw, uint64_t problem, int64_t splits)
{
    xejit_engine *engine = engine_for(hw);
    win(engine, problem, splits);
    save(engine, "won");
    xejit_engine_destroy(engine);
}

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static void expect_output(const char *command, const char *expected)
{
    ShellResult result = run_shell("%s", command);
    ck_assert_str_eq(result.output, expected);
    free(result.output);
}

/* 0 where it has no winner. */
static int64_t splits_in(const xejit_engine *engine, uint64_t problem)
{
    const Tuned *tuned = find_tuned(&engine->tuning, problem);
    return tuned ? tuned->splits : 0;
}

typedef struct Writer {
    int index;
    xejit_engine *shared; /* or NULL */
} Writer;

/* An engine that saves again would restore its lost winners, so each winner gets a new one. */
static void *win_and_save_many(void *context)
{
    const Writer *writer = context;
    for (int i = 0; i < WINNERS_EACH; i++) {
        int problem = writer->index * WINNERS_EACH + i;
        xejit_engine *engine = writer->shared ? writer->shared : engine_for("xehpc");
        win(engine, (uint64_t)problem, problem + 1);
        save(engine, "won");
        if (!writer->shared)
            xejit_engine_destroy(engine);
    }
    return NULL;
}

static void expect_every_winner(void)
{
    xejit_engine *engine = engine_for("xehpc");
    int kept = 0;
    for (int problem = 0; problem < WRITERS * WINNERS_EACH; problem++)
        kept += splits_in(engine, (uint64_t)problem) == problem + 1;
    ck_assert_int_eq(kept, (intmax_t)WRITERS * WINNERS_EACH);
    xejit_engine_destroy(engine);
    expect_output("ls -A", "won\n");
}

START_TEST(processes_keep_every_winner)
{
    for (int i = 0; i < WRITERS; i++) {
        if (check_fork() == 0) {
            win_and_save_many(&(Writer){i, NULL});
            _exit(EXIT_SUCCESS);
        }
    }
    for (int i = 0, status; i < WRITERS; i++)
        ck_assert(wait(&status) > 0 && status == 0);
    expect_every_winner();
}
END_TEST

START_TEST(threads_keep_every_winner)
{
    xejit_engine *shared = _i ? engine_for("xehpc") : NULL;
    pthread_t threads[WRITERS];
    Writer writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = (Writer){i, shared};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, win_and_save_many, &writers[i]), 0);
    }
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    xejit_engine_destroy(shared);
    expect_every_winner();
}
END_TEST

START_TEST(only_an_unsaved_winner_replaces_a_line)
{
    write_text("won", HEADING ENTRY(1, xehpc, 1) "\nend\n");
    xejit_engine *early = engine_for("xehpc");
    win(early, 2, 1);
    save(early, "won");
    win_in_new_engine("xehpc", 1, 2);
    win_in_new_engine("xehpc", 2, 2);
    save(early, "./won");
    expect_output("cat won", HEADING ENTRY(1, xehpc, 2) "\n" ENTRY(2, xehpc, 2) "\nend\n");

    /* Another file has not had that winner, and gets the loaded entry that it lacks. */
    write_text("other", HEADING ENTRY(2, xehpc, 9) "\nend\n");
    save(early, "other");
    expect_output("cat other", HEADING ENTRY(2, xehpc, 1) "\n" ENTRY(1, xehpc, 1) "\nend\n");

    win(early, 1, 3);
    win(early, 1, 4);
    save(early, "won");
    expect_output("cat won", HEADING ENTRY(1, xehpc, 4) "\n" ENTRY(2, xehpc, 2) "\nend\n");
    xejit_engine_destroy(early);
}
END_TEST

/* clang-format off */
#define EDITED(first, added) \
    "\xEF\xBB\xBF# caf\xC3\xA9\r\nxejit-tuning 1 # mine\r\n\r\n# attention\r\n  " first "\t# slow\r\n" \
    "0000000000000001|op=matmul src=ab:f32 wei=ab:f32 dst=ab:f32 iter=k8m8n16|7 # by hand\r\n" \
    first "\r\n# later ones\r\n" added "end # really\r\n# goodbye"
/* clang-format on */

START_TEST(comments_order_and_line_breaks_stay)
{
    write_text("won", EDITED(ENTRY(5, xehpc, 1), ""));
    xejit_engine *engine = engine_for("xehpc");
    win(engine, 5, 2);
    win(engine, 3, 4);
    save(engine, "won");
    expect_output("cat won", EDITED(ENTRY(5, xehpc, 2), ENTRY(3, xehpc, 4) "\r\n"));
    xejit_engine_destroy(engine);
}
END_TEST

START_TEST(a_file_may_start_as_a_comment)
{
    write_text("won", "\n# mine");
    win_in_new_engine("xehpc", 1, 1);
    expect_output("cat won", "\n# mine\n" HEADING ENTRY(1, xehpc, 1) "\nend\n");
}
END_TEST

START_TEST(each_gpu_has_its_own_winner)
{
    static const char *const gpus[] = {"xehpc", "xe2", "xe3", "xehpg"};
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < (int)COUNT_OF(gpus); i++)
            win_in_new_engine(gpus[i], 1, 10 * round + i + 1);
    for (int i = 0; i < (int)COUNT_OF(gpus); i++) {
        xejit_engine *engine = engine_for(gpus[i]);
        ck_assert_int_eq(splits_in(engine, 1), 10 + i + 1);
        xejit_engine_destroy(engine);
    }
    expect_output("grep -c hw= won", "4\n");
}
END_TEST

START_TEST(a_link_and_a_mode_stay)
{
    expect_output("mkdir kept && ln -s kept/file won", "");
    umask(027);
    win_in_new_engine("xehpc", 1, 1);
    expect_output("readlink won && stat -c %a kept/file && chmod 664 won", "kept/file\n640\n");
    win_in_new_engine("xehpc", 2, 1);
    expect_output("readlink won && stat -c %a kept/file && ls -A kept && grep -c hw= kept/file",
                  "kept/file\n664\nfile\n2\n");
}
END_TEST

START_TEST(a_file_in_utf16_is_read_and_extended)
{
    write_text("plain", "# \xE6\xB3\xA8\n" HEADING ENTRY(1, xehpc, 1) "\nend\n");
    expect_output("iconv -f UTF-8 -t UTF-16 plain >won", "");
    win_in_new_engine("xehpc", 2, 1);
    expect_output("cat won", "# \xE6\xB3\xA8\n" HEADING ENTRY(1, xehpc, 1) "\n" ENTRY(2, xehpc, 1) "\nend\n");
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("tuning-file");
    tcase_add_checked_fixture(tests, enter_folder, remove_folder);
    tcase_add_test(tests, processes_keep_every_winner);
    tcase_add_loop_test(tests, threads_keep_every_winner, 0, 2);
    tcase_add_test(tests, only_an_unsaved_winner_replaces_a_line);
    tcase_add_test(tests, comments_order_and_line_breaks_stay);
    tcase_add_test(tests, a_file_may_start_as_a_comment);
    tcase_add_test(tests, each_gpu_has_its_own_winner);
    tcase_add_test(tests, a_link_and_a_mode_stay);
    tcase_add_test(tests, a_file_in_utf16_is_read_and_extended);
    return run_test_case("plan-tuning-file", tests);
}
