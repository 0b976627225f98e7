#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void note_failure(ToolOutput *output)
{
    output->error = output->error ? output->error : errno;
}

static ssize_t write_all(void *cookie, const char *bytes, size_t size)
{
    ToolOutput *output = cookie;
    size_t done = 0;
    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(write(output->descriptor, bytes + done, size - done));
        if (count < 0) {
            note_failure(output);
            break;
        }
        done += (size_t)count;
    }
    /* A pipe or a terminal has no disk to wait for. */
    if (output->syncs && fsync(output->descriptor) != 0 && errno != EINVAL)
        note_failure(output);
    return (ssize_t)done;
}

/* stdio keeps only the fact that a write failed, and errno has moved on by the time that anyone asks. */
static bool watch(ToolOutput *output, int descriptor)
{
    *output = (ToolOutput){.descriptor = descriptor};
    if (descriptor >= 0)
        output->stream = fopencookie(output, "w", (cookie_io_functions_t){.write = write_all});
    if (!output->stream)
        note_failure(output);
    return output->stream != NULL;
}

bool tool_open_output(ToolOutput *output, const char *path)
{
    return watch(output, open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE));
}

bool tool_close_output(ToolOutput *output)
{
    if (output->stream && fclose(output->stream) != 0)
        note_failure(output);
    /* A network file system may report a full disk only now. */
    if (output->descriptor >= 0 && close(output->descriptor) != 0)
        note_failure(output);
    return !output->error;
}

/* The next file to be opened would take a closed standard descriptor's number, and get what is printed.
 * A read-only stand-in makes those writes fail instead. */
static void occupy_closed_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            (void)!open("/dev/null", O_RDONLY);
}

int tool_main(const char *name, int (*run)(int argc, char **argv), int argc, char **argv)
{
    occupy_closed_descriptors();
    /* Past `ulimit -f`, a write then fails like any other. */
    signal(SIGXFSZ, SIG_IGN);
    FILE *original = stdout;
    ToolOutput output;
    int status = EXIT_FAILURE;
    if (watch(&output, STDOUT_FILENO)) {
        setvbuf(output.stream, NULL, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, 0);
        /* glibc allows this, and so the library and the simulator print through it too. */
        stdout = output.stream;
        status = run(argc, argv);
        fflush(stdout);
        stdout = original;
        /* Libraries may still print as they unload, so only a copy of the descriptor is closed. */
        output.descriptor = dup(STDOUT_FILENO);
        if (tool_close_output(&output))
            return status;
    }
    fprintf(stderr, "%s: cannot write standard output: %s\n", name, strerror(output.error));
    return status ? status : EXIT_FAILURE;
}
