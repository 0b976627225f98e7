/* Numbers in xejit's texts have a decimal point, whatever the program's locale. */
#ifndef XEJIT_IR_C_LOCALE_H
#define XEJIT_IR_C_LOCALE_H

#include <locale.h>

#include "ir/job.h"

/* The caller frees it with freelocale. */
static inline locale_t new_c_locale(Job *job)
{
    locale_t locale = newlocale(LC_ALL_MASK, "C", NULL);
    if (!locale)
        job_fail(job, XEJIT_OUT_OF_MEMORY, "no host memory for a locale");
    return locale;
}

#endif
