/* Lines that oneDNN prints under ONEDNN_VERBOSE, in the forms of versions 2 and 3. */
#ifndef BENCH_VERBOSE_LINE_H
#define BENCH_VERBOSE_LINE_H

#include "error.h"

bool bench_is_verbose_line(const char *text);
/* Whether the line names one of our operations but stops before its problem. */
bool bench_is_cut_short(const char *line);
/* Writes the driver, options and problem that the line describes. Writes nothing for a log's other lines,
 * such as its header, and fails as unimplemented for another primitive. */
bool bench_translate_verbose_line(const char *line, char *command, size_t size, BenchError *error);

#endif
