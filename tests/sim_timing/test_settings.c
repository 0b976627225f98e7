/* Scaled parameters, the profile and the timeline. */
#include "sim/zebin/product.h"
#include "sim_timing/microkernel.h"
#include "support/decimal_comma.h"

static const Microkernel LOADS = {.body = "(W) load.ugm.d32x16t.a64.uc.ca (1) r20:1 [r3:1] {$1}\n"
                                          "(W) add (16) r21.0<1>:f r21.0<1;1,0>:f r20.0<1;1,0>:f {$1.dst}\n",
                                  .passes = 100,
                                  .buffer_bytes = 64};

static void assert_holds(const char *text, const char *part)
{
    ck_assert_msg(strstr(text, part), "'%s' is not in: %.2000s", part, text);
}

static void assert_refused(const char *name, const char *value, const char *message)
{
    double nanoseconds;
    SimReport report;
    setenv(name, value, 1);
    ck_assert(!try_to_time(LOADS, &nanoseconds, &report));
    unsetenv(name);
    assert_holds(report.text, message);
}

START_TEST(parameters_scale_from_the_environment)
{
    TimingParameters plain = xehpc();
    double before = cycles_per_pass(LOADS);
    setenv("XEJIT_SIM_TIMING_SCALE", "l3_latency=2", 1);
    ck_assert_near(cycles_per_pass(LOADS) - before, plain.l3_latency, 0.01);
    setenv("XEJIT_SIM_TIMING_SCALE", "assumed=0.5,launch_ns=4", 1);
    ck_assert_double_eq(xehpc().launch_ns, 2 * plain.launch_ns);
    ck_assert_double_eq(xehpc().slm_banks, plain.slm_banks / 2);
    ck_assert_double_eq(xehpc().cores, plain.cores);
    unsetenv("XEJIT_SIM_TIMING_SCALE");
}
END_TEST

START_TEST(every_parameter_survives_its_extremes)
{
    static const char *const names[] = {
#define X(name, ...) #name,
        TIMING_PARAMETERS(X)
#undef X
    };
    Microkernel microkernel = LOADS;
    microkernel.groups = 3000;
    for (size_t i = 0; i < 2 * sizeof names / sizeof *names; i++) {
        char *scale = format_text("%s=%g", names[i / 2], i % 2 ? 64 : 1.0 / 64);
        setenv("XEJIT_SIM_TIMING_SCALE", scale, 1);
        double nanoseconds = nanoseconds_of(microkernel);
        ck_assert_msg(nanoseconds > 0 && nanoseconds < 1e8, "%s gives %g", scale, nanoseconds);
        free(scale);
    }
    unsetenv("XEJIT_SIM_TIMING_SCALE");
}
END_TEST

START_TEST(bad_settings_are_named)
{
    assert_refused("XEJIT_SIM_TIMING_SCALE", "cores=2,speed=2", "'speed' is no parameter");
    assert_refused("XEJIT_SIM_TIMING_SCALE", "cores", "'cores' is not NAME=FACTOR");
    assert_refused("XEJIT_SIM_TIMING_SCALE", "cores=0", "'cores=0' is not NAME=FACTOR");
    assert_refused("XEJIT_SIM_TIMING_SCALE", "cores=2x", "'cores=2x' is not NAME=FACTOR");
    assert_refused("XEJIT_SIM_PROFILE", "/nonexistent/profile",
                   "cannot write '/nonexistent/profile': No such file");
    assert_refused("XEJIT_SIM_TRACE", "/nonexistent/trace", "cannot write '/nonexistent/trace'");
}
END_TEST

/* What two launches write to the file that a variable names. */
static char *written_by(const char *name)
{
    char *folder = make_temporary_folder(), *path = format_text("%s/out", folder);
    double plain = nanoseconds_of(LOADS);
    setenv(name, path, 1);
    for (int launch = 0; launch < 2; launch++)
        ck_assert_double_eq(nanoseconds_of(LOADS), plain);
    unsetenv(name);
    char *text = read_file(path, NULL);
    ck_assert_ptr_nonnull(text);
    free(path);
    remove_temporary_folder(folder);
    return text;
}

START_TEST(the_profile_blames_the_waiting_instruction)
{
    char *profile = written_by("XEJIT_SIM_PROFILE");
    assert_holds(profile, "us modelled");
    assert_holds(profile, "roofline share");
    assert_holds(profile, "4 instructions x 100 ");
    const char *cause = strstr(profile, "$1.dst}  // load ");
    ck_assert_msg(cause, "%s", profile);
    ck_assert_near(strtod(strstr(cause, "load") + 4, NULL), xehpc().l3_latency, 0.1);
    free(profile);
}
END_TEST

START_TEST(the_timeline_is_one_document_for_many_launches)
{
    char *timeline = written_by("XEJIT_SIM_TRACE");
    assert_holds(timeline, "{\"ph\":\"X\",\"pid\":2,");
    assert_holds(timeline, "\"cat\":\"stall\",\"name\":\"load\"");
    int depth = 0, documents = 0;
    for (const char *at = timeline; *at; at++) {
        depth += (*at == '{') - (*at == '}');
        documents += *at == '}' && depth == 0;
    }
    ck_assert(depth == 0 && documents == 1);
    ck_assert_ptr_null(strstr(timeline, "}\n{"));
    ck_assert_str_eq(timeline + strlen(timeline) - 5, "}\n]}\n");
    free(timeline);
}
END_TEST

START_TEST(a_decimal_comma_changes_no_factor_and_no_timeline)
{
    char *plain = written_by("XEJIT_SIM_TRACE");
    double clock_ghz = xehpc().clock_ghz;
    use_decimal_comma();
    char *timeline = written_by("XEJIT_SIM_TRACE");
    ck_assert(strcmp(timeline, plain) == 0);
    setenv("XEJIT_SIM_TIMING_SCALE", "clock_ghz=0.5", 1);
    ck_assert_double_eq(xehpc().clock_ghz, clock_ghz / 2);
    unsetenv("XEJIT_SIM_TIMING_SCALE");
    setlocale(LC_NUMERIC, "C");
    free(plain);
    free(timeline);
}
END_TEST

/* A share of the peak divides what the model times by what the device reports. */
START_TEST(the_model_times_the_device_that_the_driver_reports)
{
    static const char *const keys[] = {"xehpc", "xe2", "xe3", "xehpg"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const SimProduct *product = sim_product_find(keys[i]);
        TimingParameters parameters;
        SimReport report;
        ck_assert(timing_parameters(product->hw, &parameters, &report));
        ck_assert_double_eq_tol(parameters.clock_ghz * 1000, product->megahertz, 0.5);
        ck_assert_double_eq(parameters.cores, product->slices * product->cores_per_slice);
        ck_assert_double_eq(parameters.eus_per_core, product->eus_per_core);
    }
}
END_TEST

TCase *settings_tests(void)
{
    TCase *tests = tcase_create("settings");
    tcase_add_test(tests, parameters_scale_from_the_environment);
    tcase_add_test(tests, every_parameter_survives_its_extremes);
    tcase_add_test(tests, bad_settings_are_named);
    tcase_add_test(tests, the_profile_blames_the_waiting_instruction);
    tcase_add_test(tests, the_timeline_is_one_document_for_many_launches);
    tcase_add_test(tests, a_decimal_comma_changes_no_factor_and_no_timeline);
    tcase_add_test(tests, the_model_times_the_device_that_the_driver_reports);
    return tests;
}
