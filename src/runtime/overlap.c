/* A byte of `a` lies at sum(index * stride) from its start, and a byte of `b` at such a sum before its last.
 * So they share one where the two sums together can make the distance from a's first byte to b's last. */
#include "runtime/overlap.h"

#include "ir/arithmetic.h"

enum { MAX_TERMS = 2 * (XEJIT_MAX_RANK + 1), MAX_TRIALS = 1 << 16 };

/* Adds stride * index, for an index from 0 to `last`. */
typedef struct Term {
    int64_t stride, last;
} Term;

typedef struct Search {
    Term terms[MAX_TERMS]; /* smallest stride first */
    int count;
    int64_t reaches[MAX_TERMS + 1]; /* the largest sum of the terms before each */
    int trials;
} Search;

static void add_term(Search *search, int64_t stride, int64_t last)
{
    if (!stride || !last)
        return;
    int at = search->count++;
    for (; at > 0 && search->terms[at - 1].stride > stride; at--)
        search->terms[at] = search->terms[at - 1];
    search->terms[at] = (Term){stride, last};
}

static void add_tensor(Search *search, const xejit_tensor *tensor)
{
    int64_t bytes = element_bytes(tensor->type), block_bytes = bytes;
    for (int dim = 0; dim < tensor->rank; dim++) {
        int64_t block = block_of(tensor, dim), last = (tensor->sizes[dim] - 1) / block;
        block_bytes *= block;
        if (last)
            add_term(search, tensor->strides[dim] * bytes, last);
    }
    add_term(search, 1, block_bytes - 1);
}

/* A term whose steps a smaller one fills only makes that one longer. Views of one tensor have strides in
 * common, so few terms are left, and each has an index or two to try. */
static void merge_terms(Search *search)
{
    int kept = 0;
    for (int i = 0; i < search->count; i++) {
        Term term = search->terms[i], *smaller = search->terms;
        while (smaller < search->terms + kept &&
               (term.stride > smaller->stride * (smaller->last + 1) || term.stride % smaller->stride))
            smaller++;
        if (smaller < search->terms + kept)
            smaller->last += term.stride / smaller->stride * term.last;
        else
            search->terms[kept++] = term;
    }
    search->count = kept;
    for (int i = 0; i < kept; i++)
        search->reaches[i + 1] = search->reaches[i] + search->terms[i].stride * search->terms[i].last;
}

/* The larger terms make only multiples of their common divisor, and the smaller must make the remainder. */
static bool remainders_are_in_reach(const Search *search, int count, int64_t sum)
{
    int64_t divisor = 0;
    for (int i = count - 1; i >= 0; i--) {
        divisor = greatest_common_divisor(search->terms[i].stride, divisor);
        if (sum % divisor > search->reaches[i])
            return false;
    }
    return true;
}

/* Whether the first `count` terms can make `sum`, which is within their reach. */
static Overlap make_sum(Search *search, int count, int64_t sum)
{
    if (!count)
        return OVERLAP_SOME;
    if (++search->trials > MAX_TRIALS)
        return OVERLAP_UNKNOWN;
    if (!remainders_are_in_reach(search, count, sum))
        return OVERLAP_NONE;
    Term term = search->terms[count - 1];
    for (int64_t index = min_int64(sum / term.stride, term.last);
         index >= 0 && sum - index * term.stride <= search->reaches[count - 1]; index--) {
        Overlap overlap = make_sum(search, count - 1, sum - index * term.stride);
        if (overlap != OVERLAP_NONE)
            return overlap;
    }
    return OVERLAP_NONE;
}

Overlap find_overlap(const xejit_tensor *a, const xejit_tensor *b, int64_t distance)
{
    Search search = {0};
    add_tensor(&search, a);
    add_tensor(&search, b);
    merge_terms(&search);
    int64_t sum = distance + tensor_span(b) - 1;
    return sum < 0 || sum > search.reaches[search.count] ? OVERLAP_NONE
                                                         : make_sum(&search, search.count, sum);
}

bool have_same_layout(const xejit_tensor *a, const xejit_tensor *b)
{
    if (element_bytes(a->type) != element_bytes(b->type) || a->rank != b->rank ||
        a->block_count != b->block_count)
        return false;
    for (int i = 0; i < a->block_count; i++)
        if (a->block_dims[i] != b->block_dims[i] || a->block_sizes[i] != b->block_sizes[i])
            return false;
    for (int dim = 0; dim < a->rank; dim++)
        if (a->sizes[dim] != b->sizes[dim] ||
            (a->sizes[dim] > block_of(a, dim) && a->strides[dim] != b->strides[dim]))
            return false;
    return true;
}
