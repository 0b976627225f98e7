/* What the tools need of a fused kernel's text, beyond xejit_fused_parse. */
#ifndef XEJIT_RUNTIME_FUSED_TEXT_H
#define XEJIT_RUNTIME_FUSED_TEXT_H

#include "ir/graph_parse.h"
#include "runtime/fused.h"

/* Also gives the text's names, which live as long as the description. */
xejit_status parse_fused(const char *text, xejit_fused **fused, Symbols *symbols);

#endif
