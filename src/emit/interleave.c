/* Generators compute each address depth first, and a thread stalls for ten cycles on every link of such a
 * chain. Sorting a run of scalar instructions by their depth in it puts the other chains into those gaps. */
#include <string.h>

#include "emit/emit.h"
#include "ir/arithmetic.h"

/* Longer runs would keep more scalars alive, and hide little more. */
enum { MAX_RUN = 128 };

/* The depths of the latest write and read of a virtual register, in the run that `stamp` names. */
typedef struct Use {
    int stamp;
    uint8_t written, read;
} Use;

typedef struct Interleaver {
    Program *program;
    Use *uses;
    int stamp;
} Interleaver;

static bool is_movable(const Instruction *instruction)
{
    bool sets_flag = instruction->mode.condition && instruction->opcode != OP_SEL;
    if (instruction->opcode == OP_NONE || instruction->opcode > OP_ADD3 || instruction->mode.lanes > 8 ||
        instruction->mode.predicate || sets_flag || type_is_float(instruction->dst.type))
        return false;
    for (int i = 0; i < source_count(instruction->opcode); i++)
        if (instruction->src[i].file != FILE_GRF && instruction->src[i].file != FILE_IMMEDIATE)
            return false;
    return instruction->dst.file == FILE_GRF || instruction->dst.file == FILE_ACCUMULATOR;
}

/* A product's two halves pass through the accumulator, so they move as one. 0 where nothing can move. */
static int group_length(const Program *program, int at)
{
    const Instruction *first = &program->instructions[at];
    if (!is_movable(first) || first->opcode == OP_MACL || first->opcode == OP_MACH)
        return 0;
    if (first->dst.file != FILE_ACCUMULATOR)
        return 1;
    /* What follows may still read the low half from the accumulator. */
    bool is_pair = at + 2 < program->count && (first[1].opcode == OP_MACL || first[1].opcode == OP_MACH) &&
                   is_movable(&first[1]) && first[2].src[0].file != FILE_ACCUMULATOR;
    return is_pair ? 2 : 0;
}

static Use *use_of(Interleaver *interleaver, const Operand *operand)
{
    Use *use = &interleaver->uses[operand->vreg];
    if (use->stamp != interleaver->stamp)
        *use = (Use){.stamp = interleaver->stamp};
    return use;
}

/* The sort is stable, so an equal depth is enough to keep a write after earlier reads and writes. */
static int place_group(Interleaver *interleaver, const Instruction *group, int length)
{
    const Instruction *last = &group[length - 1];
    Use *target = use_of(interleaver, &last->dst);
    int depth = max_int(max_int(target->written, target->read), 1);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < length; i++) {
            for (int j = 0; j < source_count(group[i].opcode); j++) {
                if (group[i].src[j].file != FILE_GRF)
                    continue;
                Use *source = use_of(interleaver, &group[i].src[j]);
                if (pass == 0)
                    depth = max_int(depth, source->written + 1);
                else
                    source->read = (uint8_t)max_int(source->read, depth);
            }
        }
    }
    target->written = (uint8_t)depth;
    return depth;
}

/* Returns where the run that begins at `start` ends. */
static int sort_run(Interleaver *interleaver, int start)
{
    Program *program = interleaver->program;
    uint8_t depths[MAX_RUN];
    int positions[MAX_RUN + 2] = {0}, count = 0;
    interleaver->stamp++;
    for (int length; start + count < program->count && count + 2 <= MAX_RUN &&
                     (length = group_length(program, start + count)) != 0;
         count += length) {
        int depth = place_group(interleaver, &program->instructions[start + count], length);
        memset(depths + count, depth, (size_t)length);
        positions[depth + 1] += length;
    }
    if (count < 3)
        return start + count;
    for (int depth = 1; depth <= count; depth++)
        positions[depth + 1] += positions[depth];
    Instruction run[MAX_RUN];
    memcpy(run, &program->instructions[start], sizeof(Instruction) * (size_t)count);
    for (int i = 0; i < count; i++)
        program->instructions[start + positions[depths[i]]++] = run[i];
    return start + count;
}

void interleave_scalars(Program *program)
{
    Interleaver interleaver = {program, JOB_NEW(program->job, Use, program->vreg_count), 0};
    for (int at = 0; at < program->count;)
        at = group_length(program, at) ? sort_run(&interleaver, at) : at + 1;
}
