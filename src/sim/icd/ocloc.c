/* Compiles OpenCL C by running Intel's ocloc. With XEJIT_SIM_CACHE set to a folder, results are kept there.
 */
#include "sim/icd/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Path {
    char text[PATH_MAX];
} Path;

/* Empty, so naming no file, if it would be too long. */
static Path join(const char *folder, size_t folder_length, const char *name)
{
    Path path;
    if (snprintf(path.text, sizeof path.text, "%.*s/%s", (int)folder_length, folder, name) >= PATH_MAX)
        path.text[0] = 0;
    return path;
}

static Path inside(const char *folder, const char *name)
{
    return join(folder, strlen(folder), name);
}

static const char *compiler_name(void)
{
    const char *name = getenv("XEJIT_SIM_OCLOC");
    return name && *name ? name : "ocloc";
}

static bool find_compiler(Path *path)
{
    const char *name = compiler_name();
    if (strchr(name, '/'))
        return realpath(name, path->text) && access(path->text, X_OK) == 0;
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        size_t length = strcspn(folder, ":");
        *path = join(folder, length, name);
        if (length && access(path->text, X_OK) == 0)
            return true;
        folder += length;
    }
    return false;
}

bool compiler_is_available(void)
{
    Path path;
    return find_compiler(&path);
}

/* The contents are followed by a zero. */
static char *read_file(const char *path, size_t *bytes)
{
    FILE *file = fopen(path, "rbe");
    struct stat status;
    char *data = file && fstat(fileno(file), &status) == 0 ? calloc((size_t)status.st_size + 1, 1) : NULL;
    *bytes = data ? fread(data, 1, (size_t)status.st_size, file) : 0;
    if (file)
        fclose(file);
    return data;
}

static bool write_file(FILE *file, const char *text, const void *tail, size_t tail_bytes)
{
    if (!file)
        return false;
    bool written = fputs(text, file) >= 0 && fwrite(tail, 1, tail_bytes, file) == tail_bytes;
    return fclose(file) == 0 && written;
}

static uint64_t hash_bytes(const void *data, size_t bytes)
{
    uint64_t hash = 0xCBF29CE484222325u; /* FNV-1a */
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001B3u;
    return hash;
}

/* Everything that decides the binary. NULL where nothing is to be cached: included files are not tracked. */
static char *cache_key(cl_program program, const char *compiler, Path *entry)
{
    const char *folder = getenv("XEJIT_SIM_CACHE");
    struct stat status;
    char *key, name[32];
    if (!folder || !*folder || !strncmp(program->options, "-I", 2) || strstr(program->options, " -I") ||
        strstr(program->source, "#include") || stat(compiler, &status) != 0 ||
        asprintf(&key, "%s %lld %s\n%s\n%zu\n%s", compiler, (long long)status.st_mtime,
                 program->object.context->device->gpu->key, program->options, strlen(program->source),
                 program->source) < 0)
        return NULL;
    mkdir(folder, 0777);
    snprintf(name, sizeof name, "%016" PRIx64, hash_bytes(key, strlen(key)));
    *entry = inside(folder, name);
    return key;
}

/* An entry is its whole key and then the binary, so a collision of names is only a miss. */
static bool read_cache(cl_program program, const char *entry, const char *key)
{
    size_t bytes, key_bytes = strlen(key);
    char *data = read_file(entry, &bytes);
    if (!data || bytes <= key_bytes || memcmp(data, key, key_bytes) != 0) {
        free(data);
        return false;
    }
    program->binary_bytes = bytes - key_bytes;
    program->binary = memmove(data, data + key_bytes, program->binary_bytes);
    return true;
}

static void write_cache(cl_program program, const char *entry, const char *key)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", entry);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file >= 0 && (!write_file(fdopen(file, "wb"), key, program->binary, program->binary_bytes) ||
                      rename(draft, entry) != 0))
        unlink(draft);
}

static cl_int fail(cl_program program, cl_int status, const char *what, const char *subject, int error)
{
    if (asprintf(&program->log, "%s %s: %s", what, subject, strerror(error)) < 0)
        program->log = NULL;
    return status;
}

static int run(char *const arguments[], const char *log_path)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    int error = posix_spawn(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    /* The application may reap children itself, so success is judged by the output file. */
    while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return error;
}

static cl_int compile_in(cl_program program, char *compiler, char *folder)
{
    const SimProduct *gpu = program->object.context->device->gpu;
    Path source = inside(folder, "source.cl"), log = inside(folder, "log");
    if (!write_file(fopen(source.text, "we"), program->source, "\n", 1))
        return fail(program, CL_OUT_OF_RESOURCES, "cannot write", source.text, errno);
    /* Without flat addresses, a current compiler makes XeHPG's kernels bindless. */
    char *options;
    if (asprintf(&options, "%s -cl-kernel-arg-info%s", program->options,
                 gpu->hw == SIM_XEHPG ? " -cl-intel-greater-than-4GB-buffer-required" : "") < 0)
        return CL_OUT_OF_HOST_MEMORY;
    /* clang-format off */
    char *arguments[] = {compiler, "compile", "-file", source.text, "-device", (char *)gpu->ocloc_device,
                         "--format", "zebin", "-options", options, "-out_dir", folder, "-output", "program",
                         "-output_no_suffix", NULL};
    /* clang-format on */
    int error = run(arguments, log.text);
    free(options);
    if (error)
        return fail(program, CL_COMPILER_NOT_AVAILABLE, "cannot run", compiler, error);
    size_t log_bytes;
    program->log = read_file(log.text, &log_bytes);
    /* Releases differ in the name that they give the output. */
    static const char *const outputs[] = {"program.bin", "program"};
    for (size_t i = 0; i < 2 && !program->binary; i++) {
        Path output = inside(folder, outputs[i]);
        program->binary = (uint8_t *)read_file(output.text, &program->binary_bytes);
    }
    return program->binary ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

static cl_int compile(cl_program program, char *compiler)
{
    const char *temporary = getenv("TMPDIR");
    Path folder = inside(temporary && *temporary ? temporary : "/tmp", "xejit-sim-XXXXXX");
    if (!mkdtemp(folder.text))
        return fail(program, CL_OUT_OF_RESOURCES, "cannot create", folder.text, errno);
    cl_int status = compile_in(program, compiler, folder.text);
    nftw(folder.text, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return status;
}

cl_int compile_source(cl_program program)
{
    free(program->binary);
    program->binary = NULL;
    program->binary_bytes = 0;
    Path compiler, entry;
    if (!find_compiler(&compiler))
        return fail(program, CL_COMPILER_NOT_AVAILABLE,
                    "programs from source need Intel's ocloc, on PATH or in XEJIT_SIM_OCLOC; cannot run",
                    compiler_name(), ENOENT);
    char *key = cache_key(program, compiler.text, &entry);
    cl_int status = CL_SUCCESS;
    if (!key || !read_cache(program, entry.text, key)) {
        status = compile(program, compiler.text);
        if (key && status == CL_SUCCESS)
            write_cache(program, entry.text, key);
    }
    free(key);
    return status;
}
