/* Intel's disassembler and ours must read random instructions alike. */
#include "sim_check/assemble.h"
#include "sim_exec/suites.h"
#include "support/process.h"

#include <inttypes.h>

enum { INSTRUCTIONS = 4000, LINE = 256 };

static bool is_ordinary(const SimOperand *operand)
{
    return operand->file <= SIM_FILE_IMMEDIATE ||
           ((operand->file == SIM_FILE_ACC || operand->file == SIM_FILE_FLAG) && operand->reg < 2);
}

SimInstruction random_instruction(Random *random, SimHw hw, bool compacted, uint8_t bytes[16])
{
    for (;;) {
        uint64_t words[2] = {random_bits(random), random_bits(random)};
        words[0] = (words[0] & ~UINT64_C(0x60000080)) | (uint64_t)compacted << 29;
        memcpy(bytes, words, sizeof words);
        SimInstruction instruction;
        if (sim_decode(hw, bytes, 16, 0, &instruction) || !is_ordinary(&instruction.dst) ||
            !is_ordinary(&instruction.src[0]) || !is_ordinary(&instruction.src[1]) ||
            !is_ordinary(&instruction.src[2]))
            continue;
        return instruction;
    }
}

/* Writes an operand's decimal immediate in hexadecimal, as we do. */
static void write_word(FILE *text, const char *word)
{
    char *end;
    uint64_t value = (uint64_t)strtoll(word, &end, 0);
    if (strstr(word, "null"))
        fprintf(text, "null%s ", word + strcspn(word, "<:"));
    else if (end == word || *end != ':' || !strncmp(word, "0x", 2))
        fprintf(text, "%s ", word);
    else
        fprintf(text, "0x%" PRIX64 "%s ",
                end[1] == 'w'   ? value & 0xFFFF
                : end[1] == 'd' ? value & 0xFFFFFFFF
                                : value,
                end);
}

static char *normalise(char *line)
{
    char *text, *rest = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    for (char *word = strtok_r(line, " ", &rest); word && strncmp(word, "//", 2) != 0;
         word = strtok_r(NULL, " ", &rest))
        write_word(stream, word);
    fclose(stream);
    return text;
}

/* Random bits set fields that mean nothing to an opcode, and there the two printers go their own ways. */
static bool is_comparable(const SimInstruction *instruction)
{
    static const bool takes_modifiers[SIM_OP_LIMIT] = {
        [SIM_OP_MOV] = true,  [SIM_OP_ADD] = true,  [SIM_OP_MUL] = true,  [SIM_OP_MAD] = true,
        [SIM_OP_SEL] = true,  [SIM_OP_ADD3] = true, [SIM_OP_MATH] = true, [SIM_OP_RNDE] = true,
        [SIM_OP_RNDD] = true, [SIM_OP_AVG] = true};
    const SimOperand *sources = instruction->src;
    if (instruction->form == SIM_FORM_SEND)
        return instruction->send.encoded_unit == SIM_UNIT_UGM && !instruction->atomic &&
               sources[1].file == SIM_FILE_GRF;
    if (instruction->form == SIM_FORM_SYNC)
        return !instruction->predicate &&
               (sources->file == SIM_FILE_NULL ||
                (sources->file == SIM_FILE_IMMEDIATE && sources->type == SIM_TYPE_UD));
    if (instruction->form == SIM_FORM_MATH &&
        (instruction->condition || instruction->dst.indirect || sources[0].indirect || sources[1].indirect))
        return false;
    if (instruction->form == SIM_FORM_DPAS)
        return !instruction->predicate && instruction->opcode == SIM_OP_DPAS;
    bool modified = instruction->saturate || (instruction->condition && instruction->opcode != SIM_OP_CMP);
    for (unsigned i = 0; i < 3; i++)
        modified |= instruction->src[i].negate || instruction->src[i].absolute;
    return instruction->form != SIM_FORM_BRANCH && (!modified || takes_modifiers[instruction->opcode]) &&
           instruction->form != SIM_FORM_NONE && instruction->opcode != SIM_OP_BFN &&
           instruction->opcode != SIM_OP_SRND;
}

/* What iga64 could not read, and options that the simulator ignores. */
static bool is_beyond_us(const char *line)
{
    static const char *const marks[] = {"illegal", "INVALID", "?", "@0", "Serialize", "CPS"};
    for (int i = 0; i < COUNT(marks); i++)
        if (strstr(line, marks[i]))
            return true;
    return false;
}

static char *disassemble_with_iga(SimHw hw, const uint8_t *code, size_t bytes)
{
    static const char *const platforms[] = {
        [SIM_XEHPC] = "12p72", [SIM_XE2] = "2", [SIM_XE3] = "3", [SIM_XEHPG] = "12p71"};
    const char *newer = getenv("XEJIT_NEWER_TOOLS");
    char *folder = make_temporary_folder(), *path = format_text("%s/code", folder);
    write_file(path, code, bytes);
    ShellResult result =
        run_shell("'%s%siga64' -d -p=%s --output-on-fail -Xprint-pc -Xprint-hex-floats '%s' 2>/dev/null",
                  newer ? newer : "", newer && *newer ? "/" : "", platforms[hw], path);
    free(path);
    remove_temporary_folder(folder);
    return result.output;
}

START_TEST(agrees_with_iga)
{
    SimHw hw = (SimHw)(_i / 2);
    Random random = {(uint64_t)_i};
    static uint8_t code[16 * INSTRUCTIONS];
    uint32_t bytes = 0;
    for (int count = 0; count < INSTRUCTIONS;) {
        SimInstruction instruction = random_instruction(&random, hw, _i % 2, code + bytes);
        if (is_comparable(&instruction)) {
            bytes += instruction.bytes;
            count++;
        }
    }
    char *listing = disassemble_with_iga(hw, code, bytes), *rest = NULL;
    int compared = 0;
    for (char *line = strtok_r(listing, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        unsigned offset;
        int start = 0;
        if (sscanf(line, "/* [%x] */%n", &offset, &start) != 1 || !start || is_beyond_us(line))
            continue;
        SimInstruction instruction;
        char text[LINE];
        sim_decode(hw, code, bytes, offset, &instruction);
        sim_disassemble(&instruction, text, sizeof text);
        char *ours = normalise(text), *theirs = normalise(line + start);
        ck_assert_str_eq(ours, theirs);
        compared++;
        free(ours);
        free(theirs);
    }
    free(listing);

    ck_assert_int_ge(compared, INSTRUCTIONS / 2);
}
END_TEST

void add_decoder_tests(TCase *tests)
{
    for (int hw = SIM_XEHPC; hw <= SIM_XEHPG; hw++) {
        if (can_assemble((SimHw)hw))
            tcase_add_loop_test(tests, agrees_with_iga, 2 * hw, 2 * hw + 2);
        else
            printf("skipped: the decoder on %s, for want of XEJIT_NEWER_TOOLS\n", sim_gpu((SimHw)hw)->name);
    }
}
