#include "journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "planner/text_file.h"
#include "planner/text_file_io.h"

struct Record {
    uint64_t key;
    double value;
    Record *next;
};

static void add_record(Job *job, Journal *journal, uint64_t key, double value)
{
    Record *record = JOB_NEW(job, Record, 1), **bucket = &journal->buckets[key % JOURNAL_BUCKETS];
    *record = (Record){key, value, *bucket};
    *bucket = record;
    journal->count++;
}

static void read_line(Job *job, char *line, void *context)
{
    char *middle, *end;
    uint64_t key = strtoull(line, &middle, 16);
    long long value = strtoll(middle, &end, 10);
    if (middle != line + 16 || end == middle || *end || value < 0)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "expected a key and a time; delete the file to search afresh");
    add_record(job, context, key, (double)value);
}

static _Noreturn void fail_to_write(Job *job, const Journal *journal)
{
    job_fail(job, XEJIT_FILE_ERROR, "cannot write %s: %s", journal->path, strerror(errno));
}

/* Another search may be appending to the file, so a sound one is not replaced. */
static const char *load_and_mend(Job *job, const char *real_path, void *context)
{
    static const FileFormat format = {"timings", 1, false, read_line};
    Journal *journal = context;
    (void)real_path;
    char *text = read_text_file(job, journal->path, false), *last_break = strrchr(text, '\n');
    if (!*text)
        return empty_file(job, &format);
    /* An interrupt may have cut the last line short. */
    bool is_cut_short = !last_break || last_break[1];
    if (last_break)
        last_break[1] = '\0';
    parse_lines(job, &format, text, journal->path, journal);
    if (!is_cut_short)
        return NULL;
    return last_break ? text : empty_file(job, &format);
}

void open_journal(Job *job, Journal *journal, const char *path)
{
    journal->path = path;
    revise_file(job, path, load_and_mend, journal);
    journal->file = fopen(path, "ae");
    if (!journal->file)
        fail_to_write(job, journal);
}

bool recall(const Journal *journal, uint64_t key, double *value)
{
    const Record *record = journal->buckets[key % JOURNAL_BUCKETS];
    while (record && record->key != key)
        record = record->next;
    if (record)
        *value = record->value;
    return record != NULL;
}

void write_down(Job *job, Journal *journal, uint64_t key, double value)
{
    add_record(job, journal, key, value);
    if (journal->file &&
        (fprintf(journal->file, "%016" PRIx64 " %.0f\n", key, value) < 0 || fflush(journal->file) != 0))
        fail_to_write(job, journal);
}

void close_journal(Journal *journal)
{
    if (journal->file)
        fclose(journal->file);
    journal->file = NULL;
}
