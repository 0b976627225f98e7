/* Why a binary was refused. The first reason is kept: later ones follow from it. */
#ifndef XEJIT_SIM_ZEBIN_LOG_H
#define XEJIT_SIM_ZEBIN_LOG_H

#include <stdbool.h>

typedef struct ZebinLog {
    char text[512];
} ZebinLog;

/* Always returns false. */
bool zebin_refuse(ZebinLog *log, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
