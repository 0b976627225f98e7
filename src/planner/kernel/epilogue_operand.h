/* Where an epilogue item's operand lies, given the output's site. */
#ifndef XEJIT_PLANNER_KERNEL_EPILOGUE_OPERAND_H
#define XEJIT_PLANNER_KERNEL_EPILOGUE_OPERAND_H

#include "planner/kernel/access.h"

/* A rectangle of a thread's outputs: where it goes, and the registers that hold it. */
typedef struct OutputPart {
    Site site;
    Tile values;
} OutputPart;

bool operand_varies(const Generator *gen, int slot, const Site *output, int side);
bool operand_is_matrix(const Generator *gen, int slot, const Site *output);
/* An operand that is constant along a side has one row, so a column vector lies along that row. */
Site operand_site(const Generator *gen, int slot, const Site *output);
/* Loads an operand that is a row, a column or a scalar, as one row of `type`. */
Tile load_vector_operand(Generator *gen, int slot, const Site *output, Type type);
/* What such an operand holds for the panel that starts at (row, column): a vector or a broadcast. */
Operand vector_operand_at(const Generator *gen, int slot, const Site *output, const Tile *vector, int row,
                          int column);
/* Cuts the outputs into parts of about `elements`, which bounds the registers that an operand takes. */
OutputPart *cut_outputs(Generator *gen, const Site *output, const Tile *values, int elements, int *count);

#endif
