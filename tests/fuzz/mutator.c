/* Runs a fuzz target on seeded mutations of its seeds, with any compiler.
 *   test-fuzz-NAME [RUNS [SEED]] | --write-seeds FOLDER */
#include "fuzz/fuzz.h"
#include "support/process.h"
#include "support/random.h"

enum { MAX_SEEDS = 64, MAX_BYTES = 8192 };

typedef struct Input {
    uint8_t bytes[MAX_BYTES];
    int size;
} Input;

static Input seeds[MAX_SEEDS];
static int seed_count;

static void add_seed(const void *data, size_t size)
{
    fuzz_require(seed_count < MAX_SEEDS && size > 0 && size <= MAX_BYTES, "seeds are few and small");
    memcpy(seeds[seed_count].bytes, data, size);
    seeds[seed_count++].size = (int)size;
}

static void insert(Input *input, int at, const void *data, int size)
{
    if (input->size + size > MAX_BYTES)
        return;
    memmove(input->bytes + at + size, input->bytes + at, input->size - at);
    memcpy(input->bytes + at, data, size);
    input->size += size;
}

static void mutate(Input *input, Random *random)
{
    static const char *const numbers[] = {"0", "-1", "255", "65536", "2147483648", "99999999999999999999"};
    const Input *other = &seeds[random_below(random, seed_count)];
    const char *number = numbers[random_below(random, sizeof numbers / sizeof *numbers)];
    int at = random_below(random, input->size), from = random_below(random, other->size);
    int left = input->size - at, span = 1 + random_below(random, left < 8 ? left : 8);
    switch (random_below(random, 8)) {
    case 0: input->bytes[at] = (uint8_t)random_bits(random); break;
    case 1: memset(input->bytes + at, RANDOM_OF(random, 0, 0x7F, 0xFF, '9'), span); break;
    case 2: insert(input, at, number, (int)strlen(number)); break;
    case 3: insert(input, at, other->bytes + from, random_below(random, other->size - from) % 32); break;
    case 4:
        memmove(input->bytes + at, input->bytes + at + span, left - span);
        input->size -= span;
        break;
    case 5: input->size = random_one_in(random, 4) ? at : input->size; break;
    default: input->bytes[at] ^= 1 << random_below(random, 8); break;
    }
}

/* An exact copy on the heap lets a sanitizer see an overrun. */
static void run(const Input *input)
{
    uint8_t *copy = malloc(input->size ? input->size : 1);
    LLVMFuzzerTestOneInput(memcpy(copy, input->bytes, input->size), input->size);
    free(copy);
}

int main(int argc, char **argv)
{
    fuzz_seeds(add_seed);
    fuzz_require(seed_count > 0, "a target has seeds");
    if (argc == 3 && !strcmp(argv[1], "--write-seeds")) {
        for (int i = 0; i < seed_count; i++) {
            char *path = format_text("%s/seed-%d", argv[2], i);
            write_file(path, seeds[i].bytes, seeds[i].size);
            free(path);
        }
        return EXIT_SUCCESS;
    }
    long runs = argc > 1 ? strtol(argv[1], NULL, 10) : fuzz_quick_runs;
    Random random = {argc > 2 ? strtoull(argv[2], NULL, 10) : 1};
    for (long i = 0; i < runs; i++) {
        Input input = seeds[i % seed_count];
        for (int steps = i < seed_count ? 0 : 1 + random_below(&random, 4); steps && input.size; steps--)
            mutate(&input, &random);
        run(&input);
    }
    printf("%ld inputs\n", runs);
    return EXIT_SUCCESS;
}
