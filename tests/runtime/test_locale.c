/* Programs that read verbose lines split them at commas, so the host's locale must add none. */
#include "runtime/fixture.h"
#include "support/decimal_comma.h"

START_TEST(a_verbose_time_has_a_decimal_point)
{
    char *folder = make_temporary_folder(), *path = format_text("%s/log", folder);
    use_decimal_comma();
    setenv("XEJIT_VERBOSE", "1", 1);
    ck_assert_ptr_nonnull(freopen(path, "w+", stdout));
    open_engine();
    check_conv((Shape){.batch = 1, .inputs = 16, .outputs = 16, .width = 8, .taps = 1}, device.queue);
    close_engine();
    rewind(stdout);
    char line[1024];
    ck_assert_ptr_nonnull(fgets(line, sizeof line, stdout));
    ck_assert_ptr_nonnull(strstr(line, "xejit_verbose,create,"));
    /* With a decimal comma, the field before the last would be the time's whole part. */
    char *time = strrchr(line, ',');
    *time++ = '\0';
    ck_assert_ptr_nonnull(strchr(strrchr(line, ','), '='));
    ck_assert_uint_gt(strspn(time, "0123456789"), 0);
    free(path);
    remove_temporary_folder(folder);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("locale");
    tcase_add_test(tests, a_verbose_time_has_a_decimal_point);
    return run_test_case("runtime-locale", tests);
}
