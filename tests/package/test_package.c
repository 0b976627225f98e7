/* The installed package, used as a newcomer would: from another folder, with nothing in the environment. */
#include "support/check_main.h"
#include "support/process.h"

#define CONSUMER "'" XEJIT_SOURCE_DIR "/tests/package/consumer'"
#define CREATED XEJIT_VERSION_STRING " xejit:ir_v2"
#define ON_SIMULATOR "export OCL_ICD_VENDORS=$prefix/share/xejit/xejit-sim.icd; "

static char *folder;

/* The script sees $prefix, and runs in an empty folder. The caller frees the output. */
static char *succeed(const char *script)
{
    ShellResult result =
        run_shell("set -e; unset OCL_ICD_VENDORS XEJIT_SIM_STRICT LD_LIBRARY_PATH; prefix=%s/prefix; "
                  "PATH=$prefix/bin:$PATH; cd \"$(mktemp -d -p %s)\"; %s",
                  folder, folder, script);
    ck_assert_msg(result.status == 0, "%.600s\nended with %d:\n%.2500s", script, result.status,
                  result.output);
    return result.output;
}

static void expect(const char *script, const char *words, int times)
{
    char *output = succeed(script);
    int found = 0;
    for (const char *at = output; (at = strstr(at, words)); at++)
        found++;
    ck_assert_msg(found == times, "'%s' appears %d times, not %d, in:\n%.3000s", words, found, times, output);
    free(output);
}

static void install(void)
{
    folder = make_temporary_folder();
    free(succeed("'" XEJIT_CMAKE "' --install '" XEJIT_BINARY_DIR "' --prefix $prefix"));
}

static void uninstall(void)
{
    remove_temporary_folder(folder);
}

START_TEST(resnet_is_timed_as_documented)
{
    expect("xejit-bench -v5 --engine=gpu --mode=F --conv --impl=v2 --dir=FWD_I --batch=shapes_resnet_50_v1_5",
           "tests:23 passed:23 ", 1);
}
END_TEST

START_TEST(a_forced_descriptor_is_timed_as_documented)
{
    expect(
        "export desc=\"--prop fwd --src axb:f32 --wei axcb:f32 --dst axb:f32 --hw xehpc --fma mad --simd 16 "
        "--regs 128 --iter ic16mb16oc32 --tg ow4oc4 --loop-desc kw,kh,kd,ic --2d 1\"; "
        "xejit-bench -v5 --engine=gpu --mode=F --conv --impl=v2 --dir=FWD_I --dt=f32 "
        "mb128ic256ih56oc64oh56kh1ph0",
        "tests:1 passed:1 ", 1);
}
END_TEST

START_TEST(installed_tools_state_their_version)
{
    expect("xejit-bench --version; xejit-gen --version; xejit-plan --version", XEJIT_VERSION_STRING, 3);
}
END_TEST

START_TEST(nothing_installed_points_at_the_checkout)
{
    expect("cat $prefix/share/xejit/*.icd $prefix/lib/pkgconfig/* $prefix/lib/cmake/xejit/*; "
           "objdump -p $prefix/bin/* $prefix/lib/*.so",
           XEJIT_BINARY_DIR, 0);
}
END_TEST

START_TEST(the_libraries_export_only_their_own_names)
{
    const char *names = "{ nm -Dj --defined-only $prefix/lib/libxejit.so.0; "
                        "nm -gj --defined-only $prefix/lib/libxejit.a; } >names; ";
    char *foreign = format_text("%s sed '/^xejit_/d; /^xejit.o:$/d; /^$/d' names", names);
    char *own = format_text("%s cat names", names);
    char *output = succeed(foreign);
    ck_assert_str_eq(output, "");
    expect(own, "xejit_conv_create\n", 2);
    free(output);
    free(own);
    free(foreign);
}
END_TEST

START_TEST(pkg_config_builds_c_and_cpp_consumers)
{
    expect(ON_SIMULATOR "export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib; "
                        "flags=\"-Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags --libs xejit)\"; "
                        "cc -std=c99 " CONSUMER "/consumer.c $flags -o c; ./c; "
                        "c++ -std=c++11 -xc++ " CONSUMER "/consumer.c $flags -o cpp; ./cpp",
           CREATED, 2);
}
END_TEST

START_TEST(the_examples_build_from_the_package_alone)
{
    expect(ON_SIMULATOR
           "export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib; "
           "for source in $prefix/share/doc/xejit/examples/*.c; do "
           "cc -Wall -Werror $source $(pkg-config --cflags --libs xejit) -lm -o example; ./example; done",
           "right: ", 7);
}
END_TEST

START_TEST(find_package_builds_shared_and_static_consumers)
{
    expect(ON_SIMULATOR "'" XEJIT_CMAKE "' -G Ninja -S " CONSUMER " -B . -DCMAKE_PREFIX_PATH=$prefix; ninja; "
                        "./consumer-shared; ./consumer-static; ! ldd consumer-static | grep libxejit",
           CREATED, 2);
}
END_TEST

/* From a repository of the sources as they are now, committed or not. */
START_TEST(fetch_content_builds_consumers_from_a_git_url)
{
    expect(ON_SIMULATOR "git init -qb main copy; cd '" XEJIT_SOURCE_DIR "'; "
                        "cp -r CMakeLists.txt README.md cmake docs examples include registry src tools "
                        "$OLDPWD/copy; cd $OLDPWD; "
                        "git -C copy add -A; git -C copy -c user.name=test -c user.email= commit -qm copy; "
                        "'" XEJIT_CMAKE "' -G Ninja -S " CONSUMER " -B . -DXEJIT_SOURCE=$PWD/copy; "
                        "ninja -j2 consumer-shared consumer-static; ./consumer-shared; ./consumer-static",
           CREATED, 2);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("package");
    tcase_add_unchecked_fixture(tests, install, uninstall);
    tcase_add_test(tests, resnet_is_timed_as_documented);
    tcase_add_test(tests, a_forced_descriptor_is_timed_as_documented);
    tcase_add_test(tests, installed_tools_state_their_version);
    tcase_add_test(tests, nothing_installed_points_at_the_checkout);
    tcase_add_test(tests, the_libraries_export_only_their_own_names);
    tcase_add_test(tests, pkg_config_builds_c_and_cpp_consumers);
    tcase_add_test(tests, the_examples_build_from_the_package_alone);
    tcase_add_test(tests, find_package_builds_shared_and_static_consumers);
    tcase_add_test(tests, fetch_content_builds_consumers_from_a_git_url);
    return run_test_case("package", tests);
}
