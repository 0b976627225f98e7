#include "planner/tuning.h"

#include <inttypes.h>
#include <stdlib.h>

#include "planner/text_file.h"

enum { HASH_DIGITS = 16, MAX_TUNED_SPLITS = 1 << 16 };

const Tuned *find_tuned(const Tuning *tuning, uint64_t problem)
{
    const Tuned *tuned = atomic_load(&tuning->buckets[problem % TUNING_BUCKETS]);
    while (tuned && tuned->problem != problem)
        tuned = tuned->next;
    return tuned;
}

void add_tuned(Job *job, Tuning *tuning, const Tuned *tuned)
{
    Tuned *added = memcpy(JOB_NEW(job, Tuned, 1), tuned, sizeof *tuned);
    added->next = atomic_load(&tuning->buckets[tuned->problem % TUNING_BUCKETS]);
    atomic_store(&tuning->buckets[tuned->problem % TUNING_BUCKETS], added);
}

static const char *line_for(Job *job, const Tuned *tuned)
{
    Text text = {.job = job};
    text_append(&text, "%016" PRIx64 " | ", tuned->problem);
    print_descriptor(&text, &tuned->plan.desc);
    text_append(&text, " | %" PRId64 "\n", tuned->splits);
    return text.chars;
}

typedef struct Loading {
    Tuning *tuning;
    Hw hw;
} Loading;

static void read_line(Job *job, char *line, void *context)
{
    const Loading *loading = context;
    const char *hash = strsep(&line, "|"), *descriptor = strsep(&line, "|");
    if (!line || strspn(hash, "0123456789abcdefABCDEF") != HASH_DIGITS ||
        hash[HASH_DIGITS + strspn(hash + HASH_DIGITS, " \t")])
        job_fail(job, XEJIT_INVALID_ARGUMENT, "expected '16 hexadecimal digits | descriptor | splits'");
    Descriptor desc;
    parse_descriptor(job, descriptor, &desc);
    require_hw(job, &desc, loading->hw);
    char *end;
    Tuned tuned = {strtoull(hash, NULL, 16), make_plan(job, &desc), strtol(line, &end, 10), NULL};
    if (*end || tuned.splits < 1 || tuned.splits > MAX_TUNED_SPLITS)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "the splits are '%.40s': expected 1 to %d",
                 line + strspn(line, " \t"), MAX_TUNED_SPLITS);
    const Tuned *earlier = find_tuned(loading->tuning, tuned.problem);
    if (!earlier)
        add_tuned(job, loading->tuning, &tuned);
    else if (strcmp(line_for(job, earlier), line_for(job, &tuned)) != 0)
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "an earlier line has another plan for %.16s: delete one of them", hash);
}

static const FileFormat format = {"tuning", 1, true, read_line};

void parse_tuning(Job *job, Tuning *tuning, const char *text, const char *name, Hw hw)
{
    parse_lines(job, &format, text, name, &(Loading){tuning, hw});
}

void load_tuning(Job *job, Tuning *tuning, const char *path, Hw hw)
{
    const char *text = read_text_file(job, path, true);
    /* An empty one is what mktemp makes, and holds nothing to lose. */
    if (text && *text)
        parse_tuning(job, tuning, text, path, hw);
}

static int by_problem(const void *a, const void *b)
{
    uint64_t first = ((const Tuned *)a)->problem, second = ((const Tuned *)b)->problem;
    return (first > second) - (first < second);
}

typedef struct TunedList {
    Tuned *items;
    int count, capacity;
} TunedList;

static void list_latest(Job *job, const Tuning *tuning, const Tuning *overriding, TunedList *list)
{
    for (int i = 0; i < TUNING_BUCKETS; i++) {
        for (const Tuned *tuned = atomic_load(&tuning->buckets[i]); tuned; tuned = tuned->next) {
            if (find_tuned(tuning, tuned->problem) != tuned ||
                (overriding && find_tuned(overriding, tuned->problem)))
                continue;
            if (list->count == list->capacity)
                list->items = job_grow(job, list->items, sizeof(Tuned), &list->capacity);
            list->items[list->count++] = *tuned;
        }
    }
}

void save_tuning(Job *job, const Tuning *tuning, const char *path, Hw hw)
{
    Tuning *saved = JOB_NEW(job, Tuning, 1);
    load_tuning(job, saved, path, hw);
    TunedList list = {0};
    list_latest(job, tuning, NULL, &list);
    list_latest(job, saved, tuning, &list);
    if (list.count)
        qsort(list.items, (size_t)list.count, sizeof(Tuned), by_problem);
    Text text = {.job = job};
    print_heading(&text, &format);
    for (int i = 0; i < list.count; i++)
        text_append(&text, "%s", line_for(job, &list.items[i]));
    text_append(&text, "end\n");
    write_file_atomically(job, path, text.chars);
}
