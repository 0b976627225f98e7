#include "planner/text_file_io.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/utf16.h"

enum { MAX_FILE_BYTES = 64 << 20 };

static _Noreturn void fail_with_file(Job *job, const char *verb, const char *path, int error)
{
    job_fail(job, XEJIT_FILE_ERROR, "cannot %s %s: %s", verb, path, strerror(error));
}

/* Returns NULL, with errno set, where the file cannot be read. */
static char *read_bytes(Job *job, const char *path, size_t *size)
{
    for (;;) {
        struct stat status;
        if (stat(path, &status) != 0)
            return NULL;
        if (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_BYTES)
            job_fail(job, XEJIT_FILE_ERROR, "cannot read %s: expected a regular file under 64 MiB", path);
        size_t room = (size_t)status.st_size + BUFSIZ;
        char *bytes = job_alloc(job, room);
        FILE *file = fopen(path, "rbe");
        if (!file)
            return NULL;
        *size = fread(bytes, 1, room, file);
        int error = ferror(file) ? errno : 0;
        fclose(file);
        if (error)
            fail_with_file(job, "read", path, error);
        /* A larger file may have replaced the one that was measured. */
        if (*size < room)
            return bytes;
    }
}

char *read_text_file(Job *job, const char *path, bool may_be_absent)
{
    size_t length = 0;
    char *text = read_bytes(job, path, &length);
    if (!text && errno == ENOENT && may_be_absent)
        return NULL;
    if (!text)
        fail_with_file(job, "read", path, errno);
    if (has_utf16_mark(text, length)) {
        char *bytes = text;
        text = job_alloc(job, 2 * length + 1);
        if (!utf16_to_utf8(bytes, &length, text))
            job_fail(job, XEJIT_INVALID_ARGUMENT, "%s: cannot decode its UTF-16: save it as UTF-8", path);
    }
    if (strlen(text) != length) {
        int line = 1;
        for (const char *at = text; *at; at++)
            line += *at == '\n';
        job_fail(job, XEJIT_INVALID_ARGUMENT, "%s:%d: a zero byte: expected text in UTF-8", path, line);
    }
    return text;
}

typedef struct Revision {
    const char *path;
    Revise *revise;
    void *context;
    int descriptor;     /* of the file that is locked, or -1 */
    struct stat status; /* of that file */
    char real_path[PATH_MAX];
} Revision;

static void unlock(Revision *revision)
{
    if (revision->descriptor < 0)
        return;
    /* Closing alone would leave the lock with any child that another thread has forked. */
    flock(revision->descriptor, LOCK_UN);
    close(revision->descriptor);
    revision->descriptor = -1;
}

/* Returns false where the previous writer replaced or removed the file while this one waited. Unlike
 * fcntl's locks, flock's also exclude this process's other threads. */
static bool try_to_lock(Job *job, Revision *revision)
{
    const char *path = revision->path;
    struct stat named;
    if (stat(path, &named) == 0 && !S_ISREG(named.st_mode))
        job_fail(job, XEJIT_FILE_ERROR, "cannot write %s: expected a regular file", path);
    revision->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (revision->descriptor < 0)
        fail_with_file(job, "write", path, errno);
    if (TEMP_FAILURE_RETRY(flock(revision->descriptor, LOCK_EX)) != 0 ||
        fstat(revision->descriptor, &revision->status) != 0)
        fail_with_file(job, "lock", path, errno);
    if (stat(path, &named) == 0 && named.st_dev == revision->status.st_dev &&
        named.st_ino == revision->status.st_ino)
        return true;
    unlock(revision);
    return false;
}

/* Only root may give a file away, and others only to a group of theirs. The mode alone must carry over. */
static bool copy_permissions(int descriptor, const struct stat *old)
{
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    return fchmod(descriptor, old->st_mode & ALLPERMS) == 0;
}

static void rename_over(Job *job, const Revision *revision, const char *text)
{
    Text temporary = {.job = job};
    text_append(&temporary, "%s.XXXXXX", revision->real_path);
    int descriptor = mkostemp(temporary.chars, O_CLOEXEC);
    if (descriptor < 0)
        fail_with_file(job, "write", revision->path, errno);
    bool is_written = dprintf(descriptor, "%s", text) >= 0 &&
                      copy_permissions(descriptor, &revision->status) && fsync(descriptor) == 0;
    int error = is_written ? 0 : errno;
    if (close(descriptor) != 0 || (is_written && rename(temporary.chars, revision->real_path) != 0))
        error = errno;
    if (error) {
        unlink(temporary.chars);
        fail_with_file(job, "write", revision->path, error);
    }
}

static void revise_under_lock(Job *job, void *context)
{
    Revision *revision = context;
    while (!try_to_lock(job, revision))
        continue;
    if (!realpath(revision->path, revision->real_path))
        fail_with_file(job, "write", revision->path, errno);
    const char *text = revision->revise(job, revision->real_path, revision->context);
    if (text)
        rename_over(job, revision, text);
}

void revise_file(Job *job, const char *path, Revise *revise, void *context)
{
    Revision revision = {path, revise, context, .descriptor = -1};
    bool was_absent = access(path, F_OK) != 0;
    xejit_status status = job_try(job, revise_under_lock, &revision);
    if (status != XEJIT_SUCCESS && was_absent && *revision.real_path && !revision.status.st_size)
        unlink(revision.real_path);
    unlock(&revision);
    if (status != XEJIT_SUCCESS)
        job_fail(job, status, "%s", job->reason);
}

static const char *given_text(Job *job, const char *real_path, void *text)
{
    (void)job, (void)real_path;
    return text;
}

void replace_file(Job *job, const char *path, const char *text)
{
    revise_file(job, path, given_text, (void *)text);
}
