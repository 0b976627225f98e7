/* The search for a shared byte, against marking every byte. */
#include "runtime/overlap.h"
#include "support/check_main.h"
#include "support/random.h"

enum { ARENA_BYTES = 1 << 16 };

static int64_t pick(Random *random, int64_t low, int64_t high)
{
    return low + random_below(random, (int)(high - low + 1));
}

/* Any strides at all, as an input may have; often multiples of one pitch, as views of one tensor are. */
static xejit_tensor random_tensor(Random *random, int64_t pitch)
{
    static const xejit_type types[] = {XEJIT_U8, XEJIT_F16, XEJIT_F32};
    xejit_tensor tensor = {.type = types[pick(random, 0, 2)],
                           .rank = (int32_t)pick(random, 1, XEJIT_MAX_RANK)};
    for (int dim = 0; dim < tensor.rank; dim++) {
        tensor.sizes[dim] = pick(random, 1, 1 + 8 / tensor.rank);
        tensor.strides[dim] = pick(random, 0, 2) ? pitch * pick(random, 0, 12) : pick(random, 0, 40);
    }
    tensor.block_count = pick(random, 0, 3) ? 0 : (int32_t)pick(random, 1, 2);
    for (int i = 0; i < tensor.block_count; i++) {
        tensor.block_dims[i] = (int32_t)pick(random, 0, tensor.rank - 1);
        tensor.block_sizes[i] = (int32_t)pick(random, 1, 3);
    }
    return tensor;
}

/* Adds `mark` to each byte of the dimensions from `dim` on, and says whether one had another mark. */
static bool mark_bytes(uint8_t *start, const xejit_tensor *tensor, int dim, uint8_t mark)
{
    int64_t bytes = element_bytes(tensor->type), block = 1;
    bool meets = false;
    for (int i = 0; i < tensor->block_count; i++)
        block *= dim == tensor->rank || tensor->block_dims[i] == dim ? tensor->block_sizes[i] : 1;
    for (int64_t byte = 0; dim == tensor->rank && byte < block * bytes; byte++)
        meets |= (start[byte] |= mark) != mark;
    for (int64_t index = 0; dim < tensor->rank && index * block < tensor->sizes[dim]; index++)
        meets |= mark_bytes(start + index * tensor->strides[dim] * bytes, tensor, dim + 1, mark);
    return meets;
}

START_TEST(the_search_agrees_with_marking_every_byte)
{
    enum { PAIRS = 100000 };
    static uint8_t arena[ARENA_BYTES];
    Random random = {12};
    int shared = 0, interleaved = 0;
    for (int pair = 0; pair < PAIRS; pair++) {
        int64_t pitch = pick(&random, 1, 24);
        xejit_tensor a = random_tensor(&random, pitch), b = random_tensor(&random, pitch);
        int64_t a_bytes = tensor_span(&a), b_bytes = tensor_span(&b),
                distance = pick(&random, -b_bytes - 1, a_bytes + 1);
        uint8_t *start = arena + ARENA_BYTES / 2;
        mark_bytes(start, &a, 0, 1);
        bool meets = mark_bytes(start + distance, &b, 0, 2);
        memset(start, 0, (size_t)a_bytes);
        memset(start + distance, 0, (size_t)b_bytes);
        if (find_overlap(&a, &b, distance) != (meets ? OVERLAP_SOME : OVERLAP_NONE))
            ck_abort_msg("pair %d", pair);
        shared += meets;
        interleaved += !meets && distance > -b_bytes && distance < a_bytes;
    }
    ck_assert_int_gt(shared, PAIRS / 5);
    ck_assert_int_gt(interleaved, PAIRS / 5);
}
END_TEST

typedef struct Slice {
    int64_t first, step, count;
} Slice;

static bool slices_meet(Slice a, Slice b)
{
    for (int64_t i = 0; i < a.count; i++) {
        int64_t from_b = a.first + i * a.step - b.first;
        if (from_b >= 0 && from_b % b.step == 0 && from_b / b.step < b.count)
            return true;
    }
    return false;
}

/* Two slices of one dense tensor share an element where they share an index in every dimension. */
START_TEST(slices_of_a_large_tensor_are_always_decided)
{
    enum { PAIRS = 20000, RANK = 5 };
    Random random = {13};
    int shared = 0;
    for (int pair = 0; pair < PAIRS; pair++) {
        xejit_tensor views[2] = {{.type = XEJIT_F16, .rank = RANK}, {.type = XEJIT_F16, .rank = RANK}};
        int64_t starts[2] = {0}, stride = 1;
        bool meets = true;
        for (int dim = RANK - 1; dim >= 0; dim--) {
            int64_t size = pick(&random, 4, 300);
            Slice slices[2];
            for (int i = 0; i < 2; i++) {
                Slice *slice = &slices[i];
                slice->step = pick(&random, 0, 1) ? 1 : pick(&random, 2, 4);
                slice->first = pick(&random, 0, pick(&random, 0, 3) ? 3 : size - 1);
                slice->count = (size - 1 - slice->first) / slice->step + 1;
                slice->count = pick(&random, 0, 3) ? slice->count : pick(&random, 1, slice->count);
                views[i].sizes[dim] = slice->count;
                views[i].strides[dim] = slice->step * stride;
                starts[i] += slice->first * stride * 2;
            }
            meets &= slices_meet(slices[0], slices[1]);
            stride *= size;
        }
        Overlap overlap = find_overlap(&views[0], &views[1], starts[1] - starts[0]);
        if (overlap != (meets ? OVERLAP_SOME : OVERLAP_NONE))
            ck_abort_msg("pair %d gave %d", pair, overlap);
        shared += meets;
    }
    ck_assert(shared > PAIRS / 5 && shared < PAIRS * 4 / 5);
}
END_TEST

/* Strides of n and n + 1 first meet after n steps, far more than the search may take. */
START_TEST(a_search_that_would_be_long_is_cut_short)
{
    enum { STEPS = 1 << 24 };
    xejit_tensor a = {.type = XEJIT_U8, .rank = 1, .sizes = {STEPS / 4}, .strides = {STEPS}}, b = a;
    b.strides[0]++;
    ck_assert_int_eq(find_overlap(&a, &b, 1), OVERLAP_UNKNOWN);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("overlap");
    tcase_add_test(tests, the_search_agrees_with_marking_every_byte);
    tcase_add_test(tests, slices_of_a_large_tensor_are_always_decided);
    tcase_add_test(tests, a_search_that_would_be_long_is_cut_short);
    return run_test_case("overlap", tests);
}
