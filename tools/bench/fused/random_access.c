/* A random kernel's tensors, loads and stores. */
#include "fused/random_draft.h"

#include "ir/arithmetic.h"

#include <inttypes.h>

enum { MAX_ELEMENTS = 100000 };

/* ---- Tensors ---- */

xejit_type draw_element_type(Draft *draft, xejit_type type)
{
    if (!type)
        type = DRAW_OF(draft, XEJIT_F32, XEJIT_F32, XEJIT_F32, XEJIT_F32, XEJIT_S32, XEJIT_S32, XEJIT_S32,
                       XEJIT_U32, XEJIT_S64, XEJIT_U64, XEJIT_BOOL);
    if (type == XEJIT_F32)
        return DRAW_OF(draft, XEJIT_F32, XEJIT_F32, XEJIT_BF16, XEJIT_F16);
    return type == XEJIT_S32
               ? (xejit_type)DRAW_OF(draft, XEJIT_S32, XEJIT_S32, XEJIT_S8, XEJIT_U8, XEJIT_S16, XEJIT_U16)
               : type;
}

/* One access may declare a tensor for itself, its mask and each coordinate. */
bool has_room_for_input(const Draft *draft)
{
    return draft->tensor_count + MAX_OUTPUTS + 4 < XEJIT_MAX_FUSED_TENSORS;
}

static void draw_layout(Draft *draft, int position, bool is_stored)
{
    DraftTensor *tensor = &draft->tensors[position];
    int order[XEJIT_MAX_RANK] = {0};
    bool is_permuted = one_in(draft, draft->is_plain ? 8 : 2);
    for (int i = 0; i < tensor->rank; i++) {
        int other = is_permuted ? draw_below(draft, i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    int64_t strides[XEJIT_MAX_RANK],
        stride = !draft->is_plain && one_in(draft, 8) ? DRAW_OF(draft, 2, 3, 8) : 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        bool is_odd = !draft->is_plain && stride < MAX_ELEMENTS && one_in(draft, 4);
        bool overlaps = is_odd && !is_stored && one_in(draft, 3);
        tensor->overlaps |= overlaps;
        strides[order[i]] = overlaps ? DRAW_OF(draft, 0, 0, 1) : stride;
        stride *= overlaps ? 1 : max_int64(tensor->sizes[order[i]], 1);
        if (is_odd)
            stride = one_in(draft, 2) ? round_up(stride, DRAW_OF(draft, 4, 16, 64))
                                      : stride + DRAW_OF(draft, 1, 3);
    }
    for (int axis = 0; axis < tensor->rank; axis++)
        text_append(&draft->words, "%s%" PRId64, axis ? "x" : draft_text(draft, " t%d.strides=", position),
                    strides[axis]);
    if (!draft->is_plain && one_in(draft, 3))
        text_append(&draft->words, " t%d.offset=%d", position, DRAW_OF(draft, 1, 1, 2, 3, 4, 8, 17));
}

/* Whole numbers make sums exact, and make ties. */
static const char *draw_fill(Draft *draft, xejit_type type)
{
    static const char *const floats[] = {"-2.0:2.0",     "-2.0:2.0",      "-1.0:1.0", "0.01:4.0",
                                         "0.9:1.1",      "-4:4",          "-4:4",     "-1:1",
                                         "-300.0:300.0", "1000.0:1001.0", "any",      "any"};
    static const char *const integers[] = {"0:3", "0:40", "-100:100", "-2:2", "any", "any"};
    if (type == XEJIT_BOOL)
        return one_in(draft, 4) ? "0:7" : "0:1";
    return is_integer_type(type) ? integers[draw_below(draft, COUNT_OF(integers))]
                                 : floats[draw_below(draft, COUNT_OF(floats))];
}

/* `fill` may be NULL. */
static int declare_tensor(Draft *draft, DraftTensor tensor, bool is_stored, const char *fill)
{
    int position = draft->tensor_count++;
    draft->tensors[position] = tensor;
    text_append(&draft->declarations, "tensor t%d: %s[", position, element_type_names[tensor.type]);
    for (int axis = 0; axis < tensor.rank; axis++) {
        if (tensor.fits_space && tensor.dims >> axis & 1)
            text_append(&draft->declarations, "%sd%d", axis ? ", " : "", axis);
        else
            text_append(&draft->declarations, "%s%" PRId64, axis ? ", " : "", tensor.sizes[axis]);
    }
    text_append(&draft->declarations, "]\n");
    draw_layout(draft, position, is_stored);
    text_append(&draft->words, " t%d.fill=%s", position, fill ? fill : draw_fill(draft, tensor.type));
    return position;
}

static DraftTensor tensor_in_space(const Draft *draft, xejit_type type, Dims dims)
{
    DraftTensor tensor = {type, draft->rank, .fits_space = true, .dims = dims};
    for (int dim = 0; dim < draft->rank; dim++)
        tensor.sizes[dim] = dims >> dim & 1 ? draft->sizes[dim] : 1;
    return tensor;
}

static Dims draw_dims(Draft *draft)
{
    Dims some = (Dims)draw_below(draft, 1 << draft->rank), all = all_dims(draft);
    return (Dims)DRAW_OF(draft, all, all, all, all, all, some, some, draft->reduced, all & ~draft->reduced);
}

/* An earlier tensor, or -1. */
static int draw_tensor(Draft *draft)
{
    return draft->tensor_count && one_in(draft, 3) ? draw_below(draft, draft->tensor_count) : -1;
}

/* ---- Coordinates ---- */

typedef struct Coordinate {
    const char *text;
    Dims dims;
    int64_t extent; /* about what its values need */
} Coordinate;

/* From a tensor of indices, with duplicates, and at times some that are out of range. */
static Coordinate draw_loaded_coordinate(Draft *draft, int64_t extent)
{
    xejit_type type =
        DRAW_OF(draft, XEJIT_S64, XEJIT_S64, XEJIT_S32, XEJIT_S32, XEJIT_U8, XEJIT_S16, XEJIT_U32, XEJIT_U64);
    int margin = DRAW_OF(draft, 0, 0, 2);
    const char *fill = one_in(draft, 8)
                           ? "any"
                           : draft_text(draft, "%d:%" PRId64, -margin, max_int64(extent - 1 + margin, 0));
    Dims dims = draw_dims(draft);
    return (Coordinate){
        draft_text(draft, "t%d", declare_tensor(draft, tensor_in_space(draft, type, dims), false, fill)),
        dims, extent};
}

/* `extent` is that of the axis, or negative if the tensor is yet to be declared. */
static Coordinate draw_coordinate(Draft *draft, int64_t extent)
{
    int dim = draw_below(draft, draft->rank), other = draw_below(draft, draft->rank);
    int step = DRAW_OF(draft, 2, 2, 3, 4, 7, 16), shift = DRAW_OF(draft, 1, 1, 2, 5);
    int64_t size = draft->sizes[dim], other_size = draft->sizes[other];
    Dims one = (Dims)(1 << dim), two = (Dims)(one | 1 << other);
    const char *flat = draft_text(draft, "(d%d * size(d%d) + d%d)", dim, other, other);
    extent = extent < 0 ? DRAW_OF(draft, 1, 2, 3, 5, 9, 40, 300) : extent;
    switch (draw_below(draft, 18)) {
    case 0: return (Coordinate){draft_text(draft, "d%d - %d", dim, shift), one, size};
    case 1: return (Coordinate){draft_text(draft, "d%d + %d", dim, shift), one, size + shift};
    case 2:
        return (Coordinate){draft_text(draft, "d%d * %d + %d", dim, step, shift), one, size * step + shift};
    case 3: return (Coordinate){draft_text(draft, "size(d%d) - 1 - d%d", dim, dim), one, size};
    case 4: return (Coordinate){draft_text(draft, "d%d // %d", dim, step), one, divide_up(size, step)};
    case 5: return (Coordinate){draft_text(draft, "(s64(d%d) - %d) %% %d", dim, shift, step), one, step};
    case 6: return (Coordinate){flat, two, size * other_size};
    case 7: return (Coordinate){draft_text(draft, "%s // %d %% size(d%d)", flat, step, dim), two, size};
    case 8: return (Coordinate){draft_text(draft, "d%d + d%d", dim, other), two, size + other_size};
    case 9: return (Coordinate){draft_text(draft, "%d", shift - 1), 0, extent};
    case 10: {
        Phrase value = draw_operand(draft, DRAW_OF(draft, XEJIT_S32, XEJIT_S64, XEJIT_U32), true);
        return (Coordinate){one_in(draft, 3) ? value.text
                                             : draft_text(draft, "%s %% %" PRId64, value.text, extent),
                            value.dims, extent};
    }
    case 11:
    case 12:
    case 13:
    case 14:
        if (has_room_for_input(draft))
            return draw_loaded_coordinate(draft, extent);
        break;
    default: break;
    }
    return (Coordinate){draft_text(draft, "d%d", dim), one, size};
}

/* A tensor with its subscript. */
typedef struct Access {
    int tensor;
    const char *coordinates;
    Dims dims;
} Access;

/* Into `position`, or into a new tensor of `type` if that is -1. */
static Access draw_coordinates(Draft *draft, int position, xejit_type type, bool is_stored)
{
    DraftTensor tensor =
        position >= 0 ? draft->tensors[position]
                      : (DraftTensor){type, .rank = DRAW_OF(draft, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5, 6)};
    Access access = {position, "", 0};
    int64_t room = MAX_ELEMENTS;
    for (int axis = 0; axis < tensor.rank; axis++) {
        Coordinate coordinate = draw_coordinate(draft, position >= 0 ? tensor.sizes[axis] : -1);
        access.coordinates =
            draft_text(draft, "%s%s%s", access.coordinates, axis ? ", " : "", coordinate.text);
        access.dims |= coordinate.dims;
        if (position < 0) {
            int64_t limit = tensor.rank > 2 ? min_int64(room, 40 >> (tensor.rank - 3)) : room;
            tensor.sizes[axis] = min_int64(max_int64(coordinate.extent - one_in(draft, 16), 0), limit);
            room /= max_int64(tensor.sizes[axis], 1);
        }
    }
    if (position < 0)
        access.tensor = declare_tensor(draft, tensor, is_stored, NULL);
    return access;
}

/* ---- Loads and stores ---- */

static Phrase draw_mask(Draft *draft)
{
    if (!one_in(draft, 4))
        return (Phrase){0};
    int dim = draw_below(draft, draft->rank);
    if (one_in(draft, 3))
        return (Phrase){draft_text(draft, "d%d < %d", dim, draw_below(draft, draft->sizes[dim] + 1)),
                        .dims = (Dims)(1 << dim)};
    return draw_operand(draft, XEJIT_BOOL, true);
}

static const char *spell_access(Draft *draft, Access access, Phrase mask)
{
    if (!mask.text)
        return draft_text(draft, *access.coordinates ? "t%d[%s]" : "t%d%s", access.tensor,
                          access.coordinates);
    return draft_text(draft, "t%d[%s%sif %s]", access.tensor, access.coordinates,
                      *access.coordinates ? " " : "", mask.text);
}

Phrase draw_point_load(Draft *draft, xejit_type type)
{
    xejit_type element = draw_element_type(draft, type);
    Dims dims = draw_dims(draft);
    int position = declare_tensor(draft, tensor_in_space(draft, element, dims), false, NULL);
    return (Phrase){draft_text(draft, "t%d", position), value_type(element), .dims = dims};
}

Phrase draw_load(Draft *draft, xejit_type type)
{
    Phrase mask = draw_mask(draft);
    xejit_type element = draw_element_type(draft, type);
    int position = draw_tensor(draft);
    Access access = {position, "", 0};
    if (one_in(draft, 2) || (position >= 0 && !draft->tensors[position].fits_space)) {
        access = draw_coordinates(draft, position, element, false);
    } else {
        if (position < 0)
            access.tensor =
                declare_tensor(draft, tensor_in_space(draft, element, draw_dims(draft)), false, NULL);
        access.dims = draft->tensors[access.tensor].dims;
    }
    return (Phrase){spell_access(draft, access, mask), value_type(draft->tensors[access.tensor].type),
                    access.dims | mask.dims, .is_rough = mask.is_rough};
}

void draw_store(Draft *draft, Phrase value)
{
    Phrase mask = draw_mask(draft);
    Dims dims = value.dims | mask.dims;
    xejit_type type =
        draw_element_type(draft, value.is_rough || !one_in(draft, 5) ? value.type : XEJIT_TYPE_NONE);
    int position = draw_tensor(draft);
    const DraftTensor *tensor = position >= 0 ? &draft->tensors[position] : NULL;
    /* A long scatter is slow to simulate. */
    bool scatters = one_in(draft, draft->points > 4000 ? 25 : 5);
    if (tensor && (tensor->overlaps || (!scatters && (!tensor->fits_space || dims & ~tensor->dims))))
        position = -1;
    Access access = {position, "", 0};
    if (scatters) {
        access = draw_coordinates(draft, position, type, true);
    } else if (position < 0) {
        dims |= one_in(draft, 3) ? draw_dims(draft) : 0;
        access.tensor = declare_tensor(draft, tensor_in_space(draft, type, dims), true, NULL);
    }
    bool adds = scatters && draft->tensors[access.tensor].type != XEJIT_BOOL && one_in(draft, 2);
    text_append(&draft->steps, "%s %s %s\n", spell_access(draft, access, mask), adds ? "+=" : "=",
                value.text);
}
