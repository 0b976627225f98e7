#include "sim_exec/random_kernel.h"

#include "support/random.h"

#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

enum { VARIABLES = 8, ARRAY_LENGTH = 8 };

typedef struct Type {
    const char *name;
    const char *wrapping; /* the unsigned type in which its arithmetic cannot overflow; NULL for a float */
} Type;

static const Type types[] = {{"int", "uint"},   {"uint", "uint"},   {"char", "uint"},  {"uchar", "uint"},
                             {"short", "uint"}, {"ushort", "uint"}, {"long", "ulong"}, {"ulong", "ulong"},
                             {"float", NULL},   {"double", NULL}};

/* In a pattern, T is the type and W its wrapping type. @ is an expression of the type, # one of any integer
 * type, % one of any float type, ? a condition, $ a statement and N a small number. A backslash keeps the
 * next character. */
/* abs and rotate take odd forms, because Intel's compiler gets abs(-128) wrong, and drops a rotated value's
 * sign. */
static const char *const integer_patterns[] = {"(T)((W)@ + (W)@)",
                                               "(T)((W)@ - (W)@)",
                                               "(T)((W)@ * (W)@)",
                                               "(T)((W)@ * (W)@ + (W)@)",
                                               "(T)((W)@ + (W)# + N)",
                                               "(T)(@ & @)",
                                               "(T)(@ | ~@)",
                                               "(T)(@ ^ @)",
                                               "(T)((W)@ << #)",
                                               "(T)(@ >> #)",
                                               "(T)(@ >> N)",
                                               "(T)((uint)@ / ((uint)# | 1))",
                                               "(T)((int)@ \\% (N + 2))",
                                               "min(@, @)",
                                               "max(@, @)",
                                               "(T)(abs((T)(@ | 1)) ^ 1)",
                                               "add_sat(@, @)",
                                               "sub_sat(@, @)",
                                               "mul_hi(@, @)",
                                               "rotate((T)(@ ^ 85), @)",
                                               "clz(@)",
                                               "popcount(@)",
                                               "bitselect(@, @, @)",
                                               "(T)#",
                                               "(T)#",
                                               "convert_T_sat(#)",
                                               "convert_T_sat(clamp((float)%, -1e9f, 1e9f))",
                                               "convert_T_sat_rte(clamp((float)%, -1e9f, 1e9f))",
                                               "(T)(? \\? @ : @)",
                                               "(T)?",
                                               "(T)array[(uint)# \\% 8]",
                                               "(T)in[(uint)# \\% 2048]",
                                               "(T)((global const char *)in)[(uint)# \\% 2048]"};
/* Assignments clamp, so that no result is infinite or NaN. */
static const char *const float_patterns[] = {"(@ + @)",
                                             "(@ - @)",
                                             "(@ * clamp(@, (T)-9, (T)9))",
                                             "fma(@, clamp(@, (T)-9, (T)9), @)",
                                             "(-@)",
                                             "fabs(@)",
                                             "fmin(@, @)",
                                             "fmax(@, @)",
                                             "floor(@)",
                                             "rint(@)",
                                             "trunc(@)",
                                             "(@ / (fabs(@) + 1))",
                                             "sqrt(fabs(@))",
                                             "(T)#",
                                             "(T)%",
                                             "(? \\? @ : @)",
                                             "clamp(@, (T)0, (T)1)"};
static const char *const conditions[] = {"(@ < @)",        "(@ >= @)",    "(@ > @)",  "((# & 3) == (# & 3))",
                                         "((# & 4) != 0)", "(seven > N)", "(? && ?)", "(? || !?)"};
static const char *const statements[] = {"if ? {\n$$}\n", "if ? {\n$} else {\n$$}\n",
                                         "array[(uint)# \\% 8] = (uint)#;\n",
                                         "switch ((uint)# \\% 4) {\ncase 0: $break;\ncase 1: $case 2: $}\n"};

typedef struct Writer {
    FILE *stream;
    Random random;
    int type_count, loops;
    const Type *variables[VARIABLES];
} Writer;

static void write_expression(Writer *writer, const Type *type, int depth);
static void write_statement(Writer *writer, int depth);

static const Type *random_type(Writer *writer, int first, int end)
{
    return &types[first + random_below(&writer->random, end - first)];
}

static void expand(Writer *writer, const char *pattern, const Type *type, int depth)
{
    for (; *pattern; pattern++) {
        switch (*pattern) {
        case 'T': fputs(type->name, writer->stream); break;
        case 'W': fputs(type->wrapping, writer->stream); break;
        case 'N': fprintf(writer->stream, "%d", random_below(&writer->random, 14)); break;
        case '@': write_expression(writer, type, depth - 1); break;
        case '#': write_expression(writer, random_type(writer, 0, 8), depth - 1); break;
        case '%': write_expression(writer, random_type(writer, 8, writer->type_count), depth - 1); break;
        case '$': write_statement(writer, depth - 1); break;
        case '?':
            expand(writer, conditions[random_below(&writer->random, COUNT(conditions) - (depth > 0 ? 0 : 2))],
                   random_type(writer, 0, writer->type_count), depth - 1);
            break;
        case '\\': pattern++; /* falls through */
        default: fputc(*pattern, writer->stream); break;
        }
    }
}

static void write_leaf(Writer *writer, const Type *type)
{
    int variable = random_below(&writer->random, VARIABLES);
    if (random_one_in(&writer->random, 6))
        fprintf(writer->stream, "(%s)%d", type->name,
                (int)random_bits(&writer->random) >> (1 + random_below(&writer->random, 31)));
    else if (random_one_in(&writer->random, 10) || (type->wrapping && !writer->variables[variable]->wrapping))
        fprintf(writer->stream, "(%s)(%s * 0x9E3779B1u)", type->name,
                random_one_in(&writer->random, 2) ? "seven" : "ID");
    else
        fprintf(writer->stream, "(%s)v%d", type->name, variable);
}

static void write_expression(Writer *writer, const Type *type, int depth)
{
    if (depth <= 0)
        write_leaf(writer, type);
    else if (type->wrapping)
        expand(writer, integer_patterns[random_below(&writer->random, COUNT(integer_patterns))], type, depth);
    else
        expand(writer, float_patterns[random_below(&writer->random, COUNT(float_patterns))], type, depth);
}

static void write_loop(Writer *writer, int depth)
{
    int counter = writer->loops++;
    fprintf(writer->stream, "for (uint i%d = 0, n%d = (uint)", counter, counter);
    expand(writer, "#", types, 1);
    fprintf(writer->stream, " %% 6; i%d < n%d; i%d++) {\n", counter, counter, counter);
    static const char *const bodies[] = {"$$}\n", "$if ? break;\n$}\n", "$if ? continue;\n$}\n",
                                         "$if (? && ?) goto done;\n}\n"};
    expand(writer, bodies[random_below(&writer->random, COUNT(bodies))], types, depth);
}

static void write_statement(Writer *writer, int depth)
{
    int choice = random_below(&writer->random, 10), variable = random_below(&writer->random, VARIABLES);
    const Type *type = writer->variables[variable];
    if (depth > 0 && choice < COUNT(statements)) {
        expand(writer, statements[choice], types, depth);
    } else if (depth > 0 && choice < COUNT(statements) + 2) {
        write_loop(writer, depth);
    } else {
        fprintf(writer->stream, "v%d = ", variable);
        expand(writer, type->wrapping ? "@;\n" : "clamp(@, (T)-1e6f, (T)1e6f);\n", type,
               2 + random_below(&writer->random, 2));
    }
}

void write_random_kernel(FILE *stream, unsigned seed, bool with_double)
{
    Writer writer = {.stream = stream, .random = {seed}, .type_count = COUNT(types) - !with_double};
    fprintf(stream, "TEST(random_%u)\n{\nuint array[%d] = {U(8), U(9), 2, 3, U(10), 5, 6, ID};\n", seed,
            ARRAY_LENGTH);
    for (int i = 0; i < VARIABLES; i++) {
        const Type *type = writer.variables[i] = random_type(&writer, 0, writer.type_count);
        fprintf(stream, "%s v%d = %s(%d);\n", type->name, i,
                !type->wrapping                   ? "F"
                : strcmp(type->wrapping, "ulong") ? "U"
                                                  : "UL",
                i);
    }
    expand(&writer, "$$$$", types, 3);
    fputs("done:\n", stream);
    /* Zeros lose their sign, which minimum and maximum leave open. */
    for (int i = 0; i < VARIABLES; i++) {
        if (writer.variables[i]->wrapping)
            fprintf(stream, "OUT_L(%d) = v%d;\n", i, i);
        else
            fprintf(stream, "if (v%d != 0) *(global %s *)&OUT(%d) = v%d;\n", i, writer.variables[i]->name,
                    2 * i, i);
    }
    fputs("OUT(15) ^= array[seven] + array[ID % 8];\n}\n\n", stream);
}
