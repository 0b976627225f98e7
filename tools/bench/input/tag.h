/* benchdnn's memory tags: letters, 'x' for the spatial dimensions, and aliases such as nhwc. */
#ifndef BENCH_TAG_H
#define BENCH_TAG_H

#include "problem.h"

/* Checks the spelling, and replaces an alias with its letters. */
bool bench_parse_tag(const char *text, char tag[BENCH_MAX_TAG], BenchError *error);
/* Spells out a parsed tag's 'x' for a tensor of this rank, and checks that the tag has that rank. */
bool bench_expand_tag(char tag[BENCH_MAX_TAG], int rank, BenchError *error);

#endif
