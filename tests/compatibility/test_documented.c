/* What the docs tell users to write: names, descriptors, command lines and environment variables. */
#include "compatibility/lists.h"

START_TEST(descriptors_build_and_mean_what_they_say)
{
    char *text = read_list("descriptors"), *rest = text;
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

START_TEST(commands_work)
{
    char *text = read_list("commands"), *rest = text, *folder = make_temporary_folder();
    for (char *line; (line = next_line(&rest));) {
        const char *expected = split_at(line, " => ");
        ShellResult result =
            run_shell(WITH_TOOLS "stored='" THIS_FOLDER "stored'; cd '%s' && %s", folder, line);
        ck_assert_msg(result.status == 0 && strstr(result.output, expected),
                      "%s\nshould print '%s', and gave %d: %.1500s", line, expected, result.status,
                      result.output);
        free(result.output);
    }
    remove_temporary_folder(folder);
    free(text);
}
END_TEST

#define DOCS "README.md docs/*.md"

/* `wanted` and `present` are commands that print names, one to a line. */
static void expect_present(const char *wanted, const char *present, const char *fault)
{
    ShellResult result = run_shell("cd '" XEJIT_SOURCE_DIR "'; wanted=$(%s); "
                                   "echo \"${wanted:-no names were found}\" | sort -u | grep -vxF \"$(%s)\"",
                                   wanted, present);
    ck_assert_msg(!*result.output, "%s:\n%.2000s", fault, result.output);
    free(result.output);
}

START_TEST(declared_functions_are_exported)
{
    expect_present("grep -ohP 'xejit_\\w+(?=\\()' include/xejit/*",
                   "nm -Dj --defined-only '" XEJIT_BINARY_DIR "/lib/libxejit.so'",
                   "libxejit does not export");
}
END_TEST

/* Kernels' names end in a hash, and the debugger's functions are not public. */
START_TEST(documented_functions_and_types_are_declared)
{
    expect_present("grep -ohP '\\bxejit_(?!dump_)[a-z0-9_]*[a-z0-9]\\b(?<![0-9a-f]{12})' " DOCS,
                   "grep -ohP 'xejit_\\w+' include/xejit/*; echo xejit_verbose",
                   "include/xejit does not declare");
}
END_TEST

START_TEST(documented_constants_and_variables_exist)
{
    expect_present("grep -ohP '\\bXEJIT_\\w*[A-Z0-9]\\b' " DOCS,
                   "grep -ohP 'XEJIT_\\w+' include/xejit/* CMakeLists.txt cmake/* dev; "
                   "grep -rohIP '\"\\KXEJIT_\\w+(?=\")' src tools python/src bench tests",
                   "nothing defines or reads");
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("documented");
    tcase_add_test(tests, descriptors_build_and_mean_what_they_say);
    tcase_add_test(tests, commands_work);
    tcase_add_test(tests, declared_functions_are_exported);
    tcase_add_test(tests, documented_functions_and_types_are_declared);
    tcase_add_test(tests, documented_constants_and_variables_exist);
    return run_test_case("compatibility-documented", tests);
}
