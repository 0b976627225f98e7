/* Descriptor keys, command lines and environment variables, as they were released. */
#include "compatibility/frozen.h"

START_TEST(descriptors_build_and_mean_the_same)
{
    char *text = read_frozen("descriptors"), *rest = text;
    for (char *line; (line = next_line(&rest));) {
        const char *meaning = strstr(line, " => ") ? split_at(line, " => ") : line;
        ShellResult result = run_shell(WITH_TOOLS "xejit-gen --emit=plan %s", line);
        ck_assert_msg(result.status == 0 && has_words(result.output, meaning), "%s\ngave %.600s", line,
                      result.output);
        free(result.output);
    }
    free(text);
}
END_TEST

START_TEST(commands_do_what_they_did)
{
    char *text = read_frozen("commands"), *rest = text, *folder = make_temporary_folder();
    for (char *line; (line = next_line(&rest));) {
        const char *expected = split_at(line, " => ");
        ShellResult result = run_shell(WITH_TOOLS "stored='" FROZEN "stored'; cd '%s' && %s", folder, line);
        ck_assert_msg(result.status == 0 && strstr(result.output, expected),
                      "%s\nshould print '%s', and gave %d: %.1500s", line, expected, result.status,
                      result.output);
        free(result.output);
    }
    remove_temporary_folder(folder);
    free(text);
}
END_TEST

#define VARIABLES_READ "grep -rohI '\"XEJIT_[A-Z_]*\"' src tools python/src | tr -d '\"'"

START_TEST(variables_are_still_read)
{
    ShellResult result = run_shell("cd '" XEJIT_SOURCE_DIR "' && " VARIABLES_READ " | xargs");
    char *text = read_frozen("variables"), *rest = text;
    for (char *name; (name = next_line(&rest));)
        ck_assert_msg(has_words(result.output, name), "nothing reads %s any more", name);
    free(text);
    free(result.output);
}
END_TEST

#define FLAGS_OF(tool) tool " --help | grep -oE -- '--[a-z][a-z_-]+'"

START_TEST(all_that_is_public_is_frozen)
{
    expect_all_frozen("xejit-gen --help | awk '/^  [a-z0-9]/ { print $1 }'", "descriptors");
    expect_all_frozen(
        FLAGS_OF("xejit-bench") "; " FLAGS_OF("xejit-plan") "; " FLAGS_OF("xejit-gen") " | grep -vx -- --key",
        "commands");
    expect_all_frozen(VARIABLES_READ, "variables");
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("tools");
    tcase_add_test(tests, descriptors_build_and_mean_the_same);
    tcase_add_test(tests, commands_do_what_they_did);
    tcase_add_test(tests, variables_are_still_read);
    tcase_add_test(tests, all_that_is_public_is_frozen);
    return run_test_case("compatibility-tools", tests);
}
