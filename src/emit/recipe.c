#include "emit/recipe.h"

#include "emit/build.h"

enum {
    WIDEST = 32,
    TEMPORARY_LANES = 256 /* A to D together; a recipe that needs only A and B gets longer batches */
};

/* A step's scalars are made for the first batch and serve the others. */
typedef struct StepScalars {
    Operand result, constants[3];
} StepScalars;

/* A recipe being emitted. */
typedef struct Evaluation {
    Program *program;
    int flag, count;
    Operand values[NAME_COUNT];
    StepScalars *scalars; /* one for each step */
} Evaluation;

bool recipe_reads(const Recipe *recipe, Name name)
{
    for (const Step *step = recipe->steps; step < recipe->steps + recipe->step_count; step++)
        if (step->sources[0].name == name || step->sources[1].name == name || step->sources[2].name == name)
            return true;
    return false;
}

/* A register that holds `constant`: an earlier step's, or else a new one. */
static Operand constant_register(const Evaluation *evaluation, const Recipe *recipe, int end,
                                 Operand constant)
{
    for (int index = 0; index < end; index++) {
        for (int slot = 0; slot < 3; slot++) {
            Operand earlier = evaluation->scalars[index].constants[slot];
            if (earlier.file == FILE_GRF &&
                float_immediate(recipe->steps[index].sources[slot].constant).bits == constant.bits)
                return earlier;
        }
    }
    Operand loaded = new_scalar(evaluation->program, TYPE_F);
    emit_mov(evaluation->program, 1, loaded, constant);
    return loaded;
}

/* Three-source instructions take no f32 immediate. Loading all first spares each step a wait. */
static void load_constants(const Evaluation *evaluation, const Recipe *recipe)
{
    for (int index = 0; index < recipe->step_count; index++) {
        const Step *step = &recipe->steps[index];
        for (int slot = 0; slot < source_count(step->opcode); slot++) {
            if (step->sources[slot].name != NAME_CONSTANT)
                continue;
            Operand constant = float_immediate(step->sources[slot].constant);
            evaluation->scalars[index].constants[slot] =
                source_count(step->opcode) == 3 ? constant_register(evaluation, recipe, index, constant)
                                                : constant;
        }
    }
}

static void emit_step(const Evaluation *evaluation, const Step *step, int count, Operand result,
                      const Operand *sources)
{
    Mode mode = lanes_testing(count, step->condition, 0);
    mode.saturate = step->saturate;
    if (step->opcode == OP_AND || step->opcode == OP_OR) {
        emit2(evaluation->program, step->opcode, count, with_type(result, TYPE_UD),
              with_type(sources[0], TYPE_UD), with_type(sources[1], TYPE_UD));
    } else if (step->opcode == OP_CMP) {
        for (int first = 0; first < count; first += WIDEST)
            emit(evaluation->program, OP_CMP,
                 lanes_testing(count - first < WIDEST ? count - first : WIDEST, step->condition,
                               evaluation->flag),
                 at_lane(result, first), at_lane(sources[0], first), at_lane(sources[1], first), no_operand);
    } else {
        emit(evaluation->program, step->opcode, mode, result, sources[0], sources[1], sources[2]);
    }
}

static void run_step(Evaluation *evaluation, const Step *step, StepScalars *scalars)
{
    Operand sources[3] = {{0}}, *result = &evaluation->values[step->result.name];
    bool is_scalar = step->result.name != NAME_X;
    for (int slot = 0; slot < source_count(step->opcode); slot++) {
        Term term = step->sources[slot];
        Operand value = term.name == NAME_CONSTANT ? scalars->constants[slot] : evaluation->values[term.name];
        value = term.modifiers & MODIFIER_ABS ? absolute(value) : value;
        sources[slot] = term.modifiers & MODIFIER_NEGATE ? negated(value) : value;
        is_scalar &= value.stride == 0;
    }
    if (!is_scalar) {
        if (!result->stride)
            *result = new_vector(evaluation->program, TYPE_F, evaluation->count);
        emit_step(evaluation, step, evaluation->count, *result, sources);
        return;
    }
    if (scalars->result.file == FILE_NULL) {
        scalars->result = new_scalar(evaluation->program, TYPE_F);
        emit_step(evaluation, step, 1, scalars->result, sources);
    }
    *result = scalars->result;
}

void emit_recipe(Program *program, const Recipe *recipe, int count, Operand values, Operand alpha,
                 Operand beta, int flag)
{
    Evaluation evaluation = {
        .program = program, .flag = flag, .scalars = JOB_NEW(program->job, StepScalars, recipe->step_count)};
    int batch = TEMPORARY_LANES / (recipe_reads(recipe, NAME_C) ? 4 : 2);
    load_constants(&evaluation, recipe);
    for (int first = 0; first < count; first += batch) {
        evaluation.count = count - first < batch ? count - first : batch;
        memset(evaluation.values, 0, sizeof evaluation.values);
        evaluation.values[NAME_X] = at_lane(values, first);
        evaluation.values[NAME_ALPHA] = at_lane(alpha, first);
        evaluation.values[NAME_BETA] = beta;
        for (int index = 0; index < recipe->step_count; index++)
            run_step(&evaluation, &recipe->steps[index], &evaluation.scalars[index]);
    }
}
