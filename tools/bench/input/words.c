#include "input/words.h"

#include "common/environment.h"
#include "input/verbose_line.h"
#include "ir/utf16.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 32, MAX_FILES = 10000, MAX_FOLDERS = 64, MAX_TEXT = 32 << 20, MAX_WORD = 1 << 16 };

typedef struct Reader {
    BenchWords *words;
    BenchDriver driver;
    size_t text_bytes;
    int depth, folder_count;
    struct stat open_files[MAX_DEPTH];
    const char *in_folders[MAX_FOLDERS]; /* a batch file out of each folder seen so far */
    BenchError *error;
} Reader;

static bool read_batch(Reader *reader, const BenchWord *word, const char *name);

bool bench_is_driver_option(const char *word, BenchDriver *driver)
{
    for (int i = 0; i < BENCH_DRIVER_COUNT && bench_after(word, "--"); i++) {
        if (strcmp(word + 2, bench_driver_names[i]) == 0) {
            *driver = (BenchDriver)i;
            return true;
        }
    }
    return false;
}

void bench_describe_word(const BenchWord *word, char *text, size_t size)
{
    *text = '\0';
    if (word->file)
        bench_append(text, size, "%s:%d: ", word->file, word->line);
    bench_append(text, size, "'%.120s%s'", word->text, strlen(word->text) > 120 ? "..." : "");
}

static bool fail_at(const Reader *reader, const BenchWord *word)
{
    char origin[512];
    bench_describe_word(word, origin, sizeof origin);
    return bench_fail_in(reader->error, "%s", origin);
}

/* Copies the word's text. */
static bool add_word(Reader *reader, BenchWord word)
{
    BenchWords *words = reader->words;
    const char *batch = bench_after(word.text, "--batch=");
    if (batch)
        return read_batch(reader, &word, batch);
    bench_is_driver_option(word.text, &reader->driver);
    if (words->count == words->capacity) {
        BenchWord *grown = reallocarray(words->at, 2 * words->capacity + 64, sizeof *grown);
        if (!grown)
            return bench_fail(reader->error, BENCH_NO_MEMORY, "no memory for the input");
        words->at = grown;
        words->capacity = 2 * words->capacity + 64;
    }
    word.text = strdup(word.text);
    if (!word.text)
        return bench_fail(reader->error, BENCH_NO_MEMORY, "no memory for the input");
    words->at[words->count++] = word;
    return true;
}

/* ---- Splitting ---- */

/* Byte-order marks (which joined files have in the middle), no-break spaces and DOS's end mark count too. */
static size_t blank_length(const char *text)
{
    static const char *const wide[] = {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b"};
    for (size_t i = 0; i < BENCH_COUNT(wide) && *text & 0x80; i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return *text && strchr(" \t\r\n\v\f\x1a", *text);
}

static const char *skip_blanks_and_comments(const char *text, int *line)
{
    for (size_t length; (length = *text == '#' ? strcspn(text, "\r\n") : blank_length(text)); text += length)
        *line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return text;
}

static size_t word_length(const char *text)
{
    if (bench_is_verbose_line(text))
        return strcspn(text, "\r\n");
    size_t length = 0;
    while (text[length] && !blank_length(text + length))
        length++;
    return length;
}

static bool split_into(Reader *reader, const char *file, const char *text, char *buffer)
{
    int line = 1;
    while (*(text = skip_blanks_and_comments(text, &line))) {
        BenchWord word = {buffer, file, line};
        size_t used = 0;
        for (bool continues = true; continues;) {
            size_t length = word_length(text), gap = strspn(text + length, " \t");
            bool has_lone_backslash =
                gap && text[length + gap] == '\\' && word_length(text + length + gap) == 1;
            if (used + length >= MAX_WORD)
                return bench_bad_input(reader->error,
                                       "%s:%d: '%.40s...': expected a word of under %d characters", file,
                                       line, text, MAX_WORD);
            bool ends_in_backslash = length && text[length - 1] == '\\';
            memcpy(buffer + used, text, length);
            used += length - ends_in_backslash;
            text += length + (has_lone_backslash ? gap + 1 : 0);
            continues = ends_in_backslash || has_lone_backslash;
            text = continues ? skip_blanks_and_comments(text, &line) : text;
        }
        buffer[used] = '\0';
        if (used && !add_word(reader, word))
            return false;
    }
    return true;
}

static bool split(Reader *reader, const char *file, const char *text)
{
    char *buffer = bench_allocate(MAX_WORD, 1, reader->error);
    bool done = buffer && split_into(reader, file, text, buffer);
    free(buffer);
    return done;
}

/* ---- Batch files ---- */

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

static bool is_file(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && !S_ISDIR(status->st_mode);
}

static bool find_batch(const Reader *reader, const char *name, char path[PATH_MAX], struct stat *status)
{
    static const char *const roots[] = {"inputs", "../inputs", "../share/xejit/inputs"};
    if (snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_file(path, status))
        return true;
    for (int i = reader->folder_count - 1; i >= 0; i--) {
        const char *sibling = reader->in_folders[i];
        if (snprintf(path, PATH_MAX, "%.*s%s", folder_length(sibling), sibling, name) < PATH_MAX &&
            is_file(path, status))
            return true;
    }
    for (size_t i = 0; i < BENCH_COUNT(roots); i++) {
        char relative[PATH_MAX] = "";
        BENCH_APPEND(relative, "%s/%s/%s", roots[i], bench_driver_names[reader->driver], name);
        if (tool_path_from_program(relative, path, PATH_MAX) && is_file(path, status))
            return true;
    }
    return bench_bad_input(
        reader->error,
        "no such batch file: expected it here, beside an earlier one, or in share/xejit/inputs/%s",
        bench_driver_names[reader->driver]);
}

/* Moves the file's folder to the end of the list, where the search starts. */
static void remember_folder(Reader *reader, const char *path)
{
    int kept = 0, length = folder_length(path);
    for (int i = reader->folder_count == MAX_FOLDERS; i < reader->folder_count; i++) {
        const char *other = reader->in_folders[i];
        if (folder_length(other) != length || strncmp(other, path, (size_t)length) != 0)
            reader->in_folders[kept++] = other;
    }
    reader->in_folders[kept] = path;
    reader->folder_count = kept + 1;
}

static const char *remember_file(Reader *reader, const char *path)
{
    BenchWords *words = reader->words;
    if (!words->files)
        words->files = bench_allocate(MAX_FILES, sizeof(char *), reader->error);
    char *copy = words->files ? bench_allocate(strlen(path) + 1, 1, reader->error) : NULL;
    if (!copy)
        return NULL;
    memcpy(copy, path, strlen(path) + 1);
    words->files[words->file_count++] = copy;
    remember_folder(reader, copy);
    return copy;
}

static bool decode_utf16(char **text, size_t *size, BenchError *error)
{
    char *bytes = *text;
    *text = bench_allocate(2 * *size + 1, 1, error);
    bool done = *text && (utf16_to_utf8(bytes, size, *text) ||
                          bench_bad_input(error, "cannot decode the batch file's UTF-16: save it as UTF-8"));
    free(bytes);
    return done;
}

/* Reads pipes too, so it cannot ask for the size. */
static bool read_stream(Reader *reader, FILE *file, char **text)
{
    size_t size = 0, capacity = 0;
    while (size == capacity) {
        capacity = 4 * capacity + 4096;
        char *grown = realloc(*text, capacity + 1);
        if (!grown)
            return bench_fail(reader->error, BENCH_NO_MEMORY, "no memory for the input");
        *text = grown;
        size += fread(*text + size, 1, capacity - size, file);
        if (reader->text_bytes + size > MAX_TEXT)
            return bench_bad_input(reader->error, "expected batch files of at most %d MiB in all",
                                   MAX_TEXT >> 20);
    }
    if (ferror(file))
        return bench_bad_input(reader->error, "cannot read the batch file: %s", strerror(errno));
    reader->text_bytes += size;
    if (has_utf16_mark(*text, size) && !decode_utf16(text, &size, reader->error))
        return false;
    (*text)[size] = '\0';
    return strlen(*text) == size ||
           bench_bad_input(reader->error, "byte %zu of the batch file is 0: expected text", strlen(*text));
}

static bool open_batch(Reader *reader, const char *name, const char **kept_path, char **text)
{
    if (reader->depth == MAX_DEPTH || reader->words->file_count == MAX_FILES)
        return bench_bad_input(reader->error, "expected at most %d batch files, nested at most %d deep",
                               MAX_FILES, MAX_DEPTH);
    char path[PATH_MAX];
    struct stat *status = &reader->open_files[reader->depth];
    if (!find_batch(reader, name, path, status))
        return false;
    for (int i = 0; i < reader->depth; i++)
        if (reader->open_files[i].st_dev == status->st_dev && reader->open_files[i].st_ino == status->st_ino)
            return bench_bad_input(reader->error, "the batch file includes itself: expected no cycle");
    FILE *file = fopen(path, "rb");
    if (!file)
        return bench_bad_input(reader->error, "cannot open the batch file: %s", strerror(errno));
    *kept_path = remember_file(reader, path);
    bool done = *kept_path && read_stream(reader, file, text);
    fclose(file);
    return done;
}

static bool read_batch(Reader *reader, const BenchWord *word, const char *name)
{
    const char *path = NULL;
    char *text = NULL;
    bool done = open_batch(reader, name, &path, &text) || fail_at(reader, word);
    reader->depth++;
    done = done && split(reader, path, text);
    reader->depth--;
    free(text);
    return done;
}

bool bench_read_text(BenchWords *words, const char *name, const char *text, BenchError *error)
{
    return split(&(Reader){.words = words, .error = error}, name, text);
}

bool bench_read_arguments(BenchWords *words, int count, const char *const *arguments, BenchError *error)
{
    Reader reader = {.words = words, .error = error};
    for (int i = 0; i < count; i++) {
        BenchWord word = {.text = (char *)arguments[i]};
        char line[4 * BENCH_MAX_ITEM] = "";
        if (bench_is_verbose_line(arguments[i])) { /* the shell splits one that is pasted without quotes */
            word.text = line;
            BENCH_APPEND(line, "%s", arguments[i]);
            while (i + 1 < count && bench_is_cut_short(line))
                BENCH_APPEND(line, " %s", arguments[++i]);
        }
        if (*word.text && !add_word(&reader, word))
            return false;
    }
    return true;
}

void bench_free_words(BenchWords *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->at[i].text);
    for (size_t i = 0; i < words->file_count; i++)
        free(words->files[i]);
    free(words->at);
    free(words->files);
    *words = (BenchWords){0};
}
