#include "sim/zebin/log.h"

#include <stdarg.h>
#include <stdio.h>

bool zebin_refuse(ZebinLog *log, const char *format, ...)
{
    if (log->text[0])
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(log->text, sizeof log->text, format, arguments);
    va_end(arguments);
    return false;
}
