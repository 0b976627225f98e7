/* Few machines have a locale with a decimal comma, so this makes one. */
#ifndef XEJIT_TESTS_SUPPORT_DECIMAL_COMMA_H
#define XEJIT_TESTS_SUPPORT_DECIMAL_COMMA_H

#include "support/process.h"

#include <check.h>
#include <locale.h>

static inline void use_decimal_comma(void)
{
    char *folder = make_temporary_folder();
    /* localedef warns of what it lacks. */
    free(run_shell("cd '%s' && printf 'LC_NUMERIC\\ndecimal_point \",\"\\nthousands_sep \".\"\\ngrouping 3\\n"
                   "END LC_NUMERIC\\n' | localedef -c ./comma",
                   folder)
             .output);
    setenv("LOCPATH", folder, 1);
    ck_assert_ptr_nonnull(setlocale(LC_NUMERIC, "comma"));
    remove_temporary_folder(folder);
}

#endif
