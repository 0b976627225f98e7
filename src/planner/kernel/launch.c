#include "planner/kernel/launch.h"

void evaluate_launch(const LaunchRecipe *recipe, const Problem *problem, uint8_t *argument_struct,
                     size_t global_size[3])
{
    int64_t values[MAX_TAPE];
    for (int i = 0; i < recipe->tape_count; i++) {
        const TapeEntry *entry = &recipe->tape[i];
        if (entry->is_constant)
            values[i] = entry->value;
        else if (entry->op == SCALAR_PARAMETER)
            memcpy(&values[i], (const char *)problem + entry->value, sizeof values[i]);
        else
            values[i] = evaluate_scalar_op(entry->op, values[entry->left], values[entry->right]);
    }
    /* 32-bit arguments wrap, as the GPU's arithmetic on them does. */
    memset(argument_struct, 0, (size_t)recipe->struct_bytes);
    for (int i = 0; i < recipe->argument_count; i++) {
        const Argument *argument = &recipe->arguments[i];
        memcpy(argument_struct + argument->offset, &values[argument->tape_position], argument->bytes);
    }
    for (const PointerArgument *pointer = recipe->pointers;
         pointer < recipe->pointers + recipe->pointer_count; pointer++)
        memcpy(argument_struct + pointer->offset_position, &problem->slots[pointer->slot].memory.offset,
               sizeof(int64_t));
    for (int i = 0; i < 3; i++)
        global_size[i] = (size_t)values[recipe->group_counts[i]] * (i ? 1 : (size_t)recipe->lanes_per_group);
}
