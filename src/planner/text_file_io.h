/* Reading and replacing whole files, which other threads and processes may be using. */
#ifndef XEJIT_PLANNER_TEXT_FILE_IO_H
#define XEJIT_PLANNER_TEXT_FILE_IO_H

#include "ir/job.h"

/* In the job's arena. NULL where there is no such file and it `may_be_absent`. */
char *read_text_file(Job *job, const char *path, bool may_be_absent);

/* Returns the file's new text, or NULL to leave it alone. A file that was absent now exists, and is empty. */
typedef const char *Revise(Job *job, const char *real_path, void *context);

/* Writers take turns, so what `revise` reads from the file is what its result replaces. Readers see the old
 * file or the whole new one. A symbolic link keeps pointing at the file, and the file keeps its mode. */
void revise_file(Job *job, const char *path, Revise *revise, void *context);
/* The same, whatever the file held. */
void replace_file(Job *job, const char *path, const char *text);

#endif
