#include "planner/tuning.h"

#include <inttypes.h>
#include <stdlib.h>

#include "planner/text_file.h"
#include "planner/text_file_io.h"

enum { HASH_DIGITS = 16, MAX_TUNED_SPLITS = 1 << 16 };

const Tuned *find_tuned(const Tuning *tuning, uint64_t problem)
{
    const Tuned *tuned = atomic_load(&tuning->buckets[problem % TUNING_BUCKETS]);
    while (tuned && tuned->problem != problem)
        tuned = tuned->next;
    return tuned;
}

static void add_entry(Job *job, Tuning *tuning, const Tuned *tuned)
{
    Tuned *added = memcpy(JOB_NEW(job, Tuned, 1), tuned, sizeof *tuned);
    added->next = atomic_load(&tuning->buckets[tuned->problem % TUNING_BUCKETS]);
    atomic_store(&tuning->buckets[tuned->problem % TUNING_BUCKETS], added);
}

void add_tuned(Job *job, Tuning *tuning, const Tuned *tuned)
{
    Tuned winner = *tuned;
    winner.serial = atomic_load(&tuning->last_serial) + 1;
    add_entry(job, tuning, &winner);
    atomic_store(&tuning->last_serial, winner.serial);
}

static const char *line_for(Job *job, const Tuned *tuned)
{
    Text text = {.job = job};
    text_append(&text, "%016" PRIx64 " | ", tuned->problem);
    print_descriptor(&text, &tuned->plan.desc);
    text_append(&text, " | %" PRId64, tuned->splits);
    return text.chars;
}

typedef struct Loading {
    Tuning *tuning;
    Hw hw;
} Loading;

/* The plan has only its descriptor. */
static Tuned read_entry(Job *job, char *line)
{
    const char *hash = strsep(&line, "|"), *descriptor = strsep(&line, "|");
    if (!line || strspn(hash, "0123456789abcdefABCDEF") != HASH_DIGITS ||
        hash[HASH_DIGITS + strspn(hash + HASH_DIGITS, " \t")])
        job_fail(job, XEJIT_INVALID_ARGUMENT, "expected '16 hexadecimal digits | descriptor | splits'");
    char *end;
    Tuned tuned = {.problem = strtoull(hash, NULL, 16), .splits = strtol(line, &end, 10)};
    parse_descriptor(job, descriptor, &tuned.plan.desc);
    if (*end || tuned.splits < 1 || tuned.splits > MAX_TUNED_SPLITS)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "the splits are '%.40s': expected 1 to %d",
                 line + strspn(line, " \t"), MAX_TUNED_SPLITS);
    return tuned;
}

static void read_line(Job *job, char *line, void *context)
{
    const Loading *loading = context;
    Tuned tuned = read_entry(job, line);
    if (tuned.plan.desc.hw != loading->hw)
        return;
    tuned.plan = make_plan(job, &tuned.plan.desc);
    const Tuned *earlier = find_tuned(loading->tuning, tuned.problem);
    if (!earlier)
        add_entry(job, loading->tuning, &tuned);
    else if (strcmp(line_for(job, earlier), line_for(job, &tuned)) != 0)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "an earlier line has another plan for %016" PRIx64 ": delete one of them", tuned.problem);
}

static const FileFormat format = {"tuning", 1, true, read_line};

void parse_tuning(Job *job, Tuning *tuning, const char *text, const char *name, Hw hw)
{
    parse_lines(job, &format, text, name, &(Loading){tuning, hw});
}

/* A file that is absent, as empty as mktemp makes it, or only a comment has no entries yet. */
static const char *read_tuning_file(Job *job, const char *path)
{
    const char *text = read_text_file(job, path, true);
    if (!text || !*text)
        return empty_file(job, &format);
    if (split_lines(job, text).count)
        return text;
    Text started = {.job = job};
    text_append(&started, "%s%s%s", text, text[strlen(text) - 1] == '\n' ? "" : "\n",
                empty_file(job, &format));
    return started.chars;
}

void load_tuning(Job *job, Tuning *tuning, const char *path, Hw hw)
{
    parse_tuning(job, tuning, read_tuning_file(job, path), path, hw);
}

SavedFile *saved_file(Job *job, Tuning *tuning, const char *real_path)
{
    for (SavedFile *file = tuning->files; file; file = file->next)
        if (strcmp(file->real_path, real_path) == 0)
            return file;
    SavedFile *added = JOB_NEW(job, SavedFile, 1);
    added->real_path = copy_string(job, real_path);
    added->next = tuning->files;
    return tuning->files = added;
}

const char *revised_tuning(Job *job, const Tuning *tuning, int64_t saved_serial, const char *path, Hw hw)
{
    const char *text = read_tuning_file(job, path);
    Tuning *in_file = JOB_NEW(job, Tuning, 1);
    parse_tuning(job, in_file, text, path, hw);

    /* A bucket lists the latest entry for a problem first. */
    Tuning *changes = JOB_NEW(job, Tuning, 1);
    Lines lines = split_lines(job, text);
    for (int i = 0; i < TUNING_BUCKETS; i++) {
        for (const Tuned *tuned = atomic_load(&tuning->buckets[i]); tuned; tuned = tuned->next) {
            bool is_new = !find_tuned(in_file, tuned->problem);
            if (find_tuned(changes, tuned->problem) || (!is_new && tuned->serial <= saved_serial))
                continue;
            add_entry(job, changes, tuned);
            if (is_new)
                insert_line(job, &lines, lines.count - 1, line_for(job, tuned));
        }
    }
    for (Line *line = lines.items + 1; line < lines.items + lines.count - 1; line++) {
        Tuned old = read_entry(job, copy_string(job, line->entry));
        const Tuned *change = old.plan.desc.hw == hw ? find_tuned(changes, old.problem) : NULL;
        if (change)
            line->entry = line_for(job, change);
    }
    return join_lines(job, &lines);
}
