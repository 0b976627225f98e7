/* The three ways in which a 2D message arranges a rectangle of memory. Pitches count bytes. */
#ifndef XEJIT_SIM_EXEC_ROWS_H
#define XEJIT_SIM_EXEC_ROWS_H

#include <stddef.h>
#include <stdint.h>

void sim_copy_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t rows,
                   size_t bytes);
/* VNNI: each dword takes one column's bytes or words from consecutive rows. */
void sim_interleave_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t rows,
                         size_t columns, size_t element_bytes);
void sim_transpose_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, size_t from_pitch, size_t rows,
                        size_t columns, size_t element_bytes);

#endif
