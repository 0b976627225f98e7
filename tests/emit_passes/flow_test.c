/* Random structured programs of messages, dpas and all three pipes. The host's run checks allocation, and the
 * simulator's hazard checker checks SWSB. */

#include <stdio.h>

#include "ir/arithmetic.h"
#include "kernel.h"
#include "support/gpu.h"
#include "support/random.h"

enum {
    TILE_REGISTERS = 8,
    TILE_LANES = 16 * TILE_REGISTERS,
    TILE_BYTES = GRF * TILE_REGISTERS,
    INPUTS = 8,
    MAX_TILES = 9,
    SPARE_TILES = 3, /* the room for temporaries */
    MAX_SCALARS = 24,
    MAX_STATEMENTS = 90,
    MAX_DEPTH = 3,
    CONDITION_FLAG = 1,
    LANE_FLAG = 2
};

typedef enum Action {
    DO_ADD,
    DO_FLOAT,
    DO_MATH,
    DO_BYTES,
    DO_SCALAR,
    DO_DPAS,
    DO_LOAD,
    DO_GATHER,
    DO_PREFETCH,
    DO_STORE,
    DO_SLM,
    DO_NEW_TILE,
    DO_NEW_SCALAR,
    DO_LOOP,
    DO_IF,
    DO_ELSE, /* like DO_IF, with a second body */
    ACTION_COUNT
} Action;

/* Tiles and scalars are numbered in scope order, so a block's own follow those around it. */
typedef struct Statement {
    Action action;
    int tiles[3], scalars[2];
    int first, count; /* lanes */
    int number;
    int body_end, else_end;
} Statement;

typedef struct Script {
    Random random;
    int actions; /* how many of them it draws from */
    int most_tiles, dpas_columns;
    Statement statements[MAX_STATEMENTS + 1];
    int count;
} Script;

typedef struct Memory {
    uint32_t inputs[INPUTS][TILE_LANES];
    uint32_t outputs[MAX_STATEMENTS + MAX_TILES][TILE_LANES];
} Memory;

enum { FIRST_TILES = 4, FIRST_SCALARS = 2 };

static void write_block(Script *script, int length, int depth, int tiles, int scalars)
{
    Random *random = &script->random;
    for (; length > 0 && script->count < MAX_STATEMENTS; length--) {
        Statement *statement = &script->statements[script->count++];
        Action action = random_below(random, depth < MAX_DEPTH ? script->actions : DO_LOOP);
        if ((action == DO_NEW_TILE && tiles == script->most_tiles) ||
            (action == DO_NEW_SCALAR && scalars == MAX_SCALARS))
            action = DO_DPAS;
        *statement = (Statement){.action = action,
                                 .count = RANDOM_OF(random, 16, 16, 32, 64, 128),
                                 .number = random_below(random, INPUTS)};
        statement->first = statement->count * random_below(random, TILE_LANES / statement->count);
        statement->tiles[0] = random_below(random, tiles);
        for (int slot = 1; slot < 3; slot++)
            statement->tiles[slot] = (statement->tiles[0] + 1 + random_below(random, tiles - 1)) % tiles;
        for (int slot = 0; slot < 2; slot++)
            statement->scalars[slot] = random_below(random, scalars);
        if (action == DO_NEW_TILE)
            statement->tiles[0] = tiles++;
        if (action == DO_NEW_SCALAR)
            statement->scalars[0] = scalars++;
        if (action >= DO_LOOP)
            write_block(script, 1 + random_below(random, 7), depth + 1, tiles, scalars);
        statement->body_end = script->count;
        if (action == DO_ELSE)
            write_block(script, 1 + random_below(random, 4), depth + 1, tiles, scalars);
        statement->else_end = script->count;
    }
}

static int trip_count(const Statement *loop)
{
    return 2 + loop->number % 2;
}

static int dpas_rows(const Statement *statement)
{
    return statement->count / 16;
}

/* ---- On the host ---- */

typedef struct Host {
    const Script *script;
    Memory memory;
    uint32_t tiles[MAX_TILES][TILE_LANES], scalars[MAX_SCALARS];
    uint32_t branch_seed;
} Host;

static uint32_t dot_product(const uint32_t *b, const uint32_t *a, int columns, int row, int column)
{
    int32_t sum = 0;
    for (int k = 0; k < 32; k++)
        sum += (int8_t)(a[8 * row + k / 4] >> 8 * (k % 4)) *
               (int8_t)(b[columns * (k / 4) + column] >> 8 * (k % 4));
    return (uint32_t)sum;
}

static uint32_t new_lane(const Host *host, const Statement *statement, int lane)
{
    const uint32_t *left = host->tiles[statement->tiles[1]], *right = host->tiles[statement->tiles[2]];
    const uint32_t *input = host->memory.inputs[statement->number];
    int columns = host->script->dpas_columns;
    uint32_t old = host->tiles[statement->tiles[0]][lane];
    switch (statement->action) {
    case DO_ADD: return old + left[lane] + host->scalars[statement->scalars[0]];
    case DO_FLOAT: return (uint32_t)(3 * (int16_t)left[lane]);
    case DO_MATH: return 1U << (left[lane] & 15);
    case DO_BYTES: return (old & 0xFFFF0000) | (left[lane] & 0xFF) | (right[lane] & 0xFF) << 8;
    case DO_DPAS:
        return old + dot_product(left, right, columns, lane / columns % dpas_rows(statement), lane % columns);
    case DO_GATHER: return left[lane] & 1 ? input[right[lane] % TILE_LANES] : old;
    case DO_LOAD:
    case DO_NEW_TILE: return input[lane];
    default: return left[lane];
    }
}

static bool covers_whole_tile(const Statement *statement)
{
    return statement->action == DO_NEW_TILE || statement->action == DO_DPAS;
}

static void run_block(Host *host, int first, int end)
{
    for (int index = first; index < end; index = host->script->statements[index].else_end) {
        const Statement *statement = &host->script->statements[index];
        uint32_t *tile = host->tiles[statement->tiles[0]], *scalar = &host->scalars[statement->scalars[0]];
        switch (statement->action) {
        case DO_PREFETCH: break;
        case DO_SCALAR:
            *scalar = *scalar * host->scalars[statement->scalars[1]] + tile[statement->number];
            break;
        case DO_NEW_SCALAR: *scalar = tile[statement->first]; break;
        case DO_STORE: memcpy(host->memory.outputs[index], tile, TILE_BYTES); break;
        case DO_LOOP:
            for (int trip = 0; trip < trip_count(statement); trip++)
                run_block(host, index + 1, statement->body_end);
            break;
        case DO_IF:
        case DO_ELSE:
            host->branch_seed = host->branch_seed * 5 + 1;
            if (host->branch_seed & 16)
                run_block(host, index + 1, statement->body_end);
            else
                run_block(host, statement->body_end, statement->else_end);
            break;
        default:
            for (int lane = 0; lane < TILE_LANES; lane++)
                if (covers_whole_tile(statement) ||
                    (lane >= statement->first && lane < statement->first + statement->count))
                    tile[lane] = new_lane(host, statement, lane);
        }
    }
}

/* ---- As a kernel ---- */

typedef struct Builder {
    Kernel *kernel;
    const Script *script;
    Operand tiles[MAX_TILES], scalars[MAX_SCALARS];
    Operand branch_seed;
} Builder;

static void build_gather(Kernel *kernel, const Statement *statement, Operand dst, Operand mask,
                         Operand indices)
{
    Program *program = kernel->program;
    for (int lane = 0; lane < statement->count; lane += 16) {
        Operand offsets = new_vector(program, TYPE_D, 16), addresses = new_vector(program, TYPE_UQ, 16);
        emit2(program, OP_AND, 16, offsets, at_lane(indices, lane), int_immediate(TILE_LANES - 1));
        emit_mad(program, 16, offsets, int_immediate(statement->number * TILE_BYTES), offsets,
                 int_immediate(4));
        emit2(program, OP_ADD, 16, addresses, kernel->buffer, offsets);
        emit(program, OP_AND, lanes_testing(16, CONDITION_NE, LANE_FLAG), no_operand, at_lane(mask, lane),
             int_immediate(1), no_operand);
        emit_message(program, lanes_where(16, LANE_FLAG), (Message){.element_bytes = 4, .vector = 1},
                     addresses, at_lane(dst, lane));
    }
}

static void build_slm_copy(Program *program, int count, Operand dst, Operand src)
{
    int piece = min_int(count, 8 * program->target->simd);
    Message block = {.kind = MESSAGE_STORE,
                     .shape = SHAPE_BLOCK,
                     .space = SPACE_SLM,
                     .element_bytes = 8,
                     .vector = piece / 2};
    for (int done = 0; done < count; done += piece)
        emit_message(program, lanes(1), block, int_immediate(4 * done), at_lane(src, done));
    emit_barrier(program);
    block.kind = MESSAGE_LOAD;
    for (int done = 0; done < count; done += piece)
        emit_message(program, lanes(1), block, int_immediate(4 * done), at_lane(dst, done));
}

static void build_lanes(Builder *builder, const Statement *statement)
{
    Program *program = builder->kernel->program;
    int count = statement->count, first = statement->first;
    Operand dst = at_lane(builder->tiles[statement->tiles[0]], first);
    Operand left = at_lane(builder->tiles[statement->tiles[1]], first);
    Operand right = at_lane(builder->tiles[statement->tiles[2]], first);
    Operand floats = new_vector(program, TYPE_F, count);
    switch (statement->action) {
    case DO_ADD:
        emit(program, OP_ADD3, lanes(count), dst, dst, left, builder->scalars[statement->scalars[0]]);
        break;
    case DO_FLOAT:
        emit_mov(program, count, with_type(dst, TYPE_F), with_stride(with_type(left, TYPE_W), 2));
        emit2(program, OP_MUL, count, floats, with_type(dst, TYPE_F), float_immediate(3));
        emit_mov(program, count, dst, floats);
        break;
    case DO_MATH:
        emit2(program, OP_AND, count, dst, left, int_immediate(15));
        emit_mov(program, count, floats, dst);
        emit1(program, OP_EXP2, count, with_type(dst, TYPE_F), floats);
        emit1(program, OP_RNDE, count, floats, with_type(dst, TYPE_F));
        emit_mov(program, count, dst, floats);
        break;
    case DO_BYTES:
        emit_mov(program, count, with_stride(with_type(dst, TYPE_UB), 4), left);
        emit_mov(program, count, at_byte(with_stride(with_type(dst, TYPE_UB), 4), 1), right);
        break;
    case DO_LOAD:
        transfer(builder->kernel, MESSAGE_LOAD, dst, statement->number * TILE_BYTES + 4 * first, count / 16);
        break;
    case DO_GATHER: build_gather(builder->kernel, statement, dst, left, right); break;
    default: build_slm_copy(program, count, dst, left);
    }
}

static Operand load_tile(Kernel *kernel, int input)
{
    Operand tile = new_vector(kernel->program, TYPE_D, TILE_LANES);
    transfer(kernel, MESSAGE_LOAD, tile, input * TILE_BYTES, TILE_REGISTERS);
    return tile;
}

static Operand scalar_of(Program *program, Operand value)
{
    Operand scalar = new_scalar(program, TYPE_D);
    emit_mov(program, 1, scalar, value);
    return scalar;
}

static void build_block(Builder *builder, int first, int end);

static void build_control(Builder *builder, const Statement *statement, int index)
{
    Program *program = builder->kernel->program;
    if (statement->action == DO_LOOP) {
        Operand trips = scalar_of(program, int_immediate(trip_count(statement)));
        emit_loop(program);
        build_block(builder, index + 1, statement->body_end);
        emit(program, OP_ADD, lanes_testing(1, CONDITION_GT, CONDITION_FLAG), trips, trips, int_immediate(-1),
             no_operand);
        emit_end_loop(program, lanes_where(1, CONDITION_FLAG));
        return;
    }
    emit_mad(program, 1, builder->branch_seed, int_immediate(1), builder->branch_seed, int_immediate(5));
    emit(program, OP_AND, lanes_testing(1, CONDITION_EQ, CONDITION_FLAG), no_operand, builder->branch_seed,
         int_immediate(16), no_operand);
    emit_if(program, lanes_unless(1, CONDITION_FLAG));
    build_block(builder, index + 1, statement->body_end);
    if (statement->action == DO_ELSE)
        emit_else(program);
    build_block(builder, statement->body_end, statement->else_end);
    emit_end_if(program);
}

static void build_block(Builder *builder, int first, int end)
{
    Kernel *kernel = builder->kernel;
    Program *program = kernel->program;
    for (int index = first; index < end; index = builder->script->statements[index].else_end) {
        const Statement *statement = &builder->script->statements[index];
        Operand *tile = &builder->tiles[statement->tiles[0]],
                *scalar = &builder->scalars[statement->scalars[0]];
        switch (statement->action) {
        case DO_NEW_TILE: *tile = load_tile(kernel, statement->number); break;
        case DO_NEW_SCALAR: *scalar = scalar_of(program, lane_of(*tile, statement->first)); break;
        case DO_PREFETCH:
            transfer(kernel, MESSAGE_LOAD, no_operand, statement->number * TILE_BYTES, 1);
            break;
        case DO_STORE:
            transfer(kernel, MESSAGE_STORE, *tile, (INPUTS + index) * TILE_BYTES, TILE_REGISTERS);
            break;
        case DO_SCALAR:
            emit_mad(program, 1, *scalar, lane_of(*tile, statement->number), *scalar,
                     builder->scalars[statement->scalars[1]]);
            break;
        case DO_DPAS:
            for (int lane = 0; lane < TILE_LANES; lane += dpas_rows(statement) * program->target->simd)
                emit_dpas(program, dpas_rows(statement), at_lane(*tile, lane), at_lane(*tile, lane),
                          with_type(builder->tiles[statement->tiles[1]], TYPE_B),
                          with_type(builder->tiles[statement->tiles[2]], TYPE_B));
            break;
        case DO_LOOP:
        case DO_IF:
        case DO_ELSE: build_control(builder, statement, index); break;
        default: build_lanes(builder, statement);
        }
    }
}

/* Builds a random kernel, and returns what it should leave in memory. */
static const Memory *build_random_kernel(Kernel *kernel, int actions, Memory *memory)
{
    Program *program = kernel->program;
    Script script = {.random = {kernel->seed}, .actions = actions, .dpas_columns = program->target->simd};
    int room = program->interface.registers * program->target->grf_bytes / TILE_BYTES;
    script.most_tiles = min_int(room - SPARE_TILES, MAX_TILES);
    write_block(&script, 24, 0, FIRST_TILES, FIRST_SCALARS);
    for (int input = 0; input < INPUTS; input++)
        for (int lane = 0; lane < TILE_LANES; lane++)
            memory->inputs[input][lane] = (uint32_t)random_bits(&script.random);
    Host *host = JOB_NEW(program->job, Host, 1);
    *host = (Host){
        .script = &script, .memory = *memory, .scalars = {3, 5}, .branch_seed = (uint32_t)kernel->seed};
    memcpy(host->tiles, memory->inputs, FIRST_TILES * sizeof host->tiles[0]);

    Builder builder = {.kernel = kernel, .script = &script};
    program->interface.slm_bytes = 1024;
    begin_kernel(kernel);
    builder.branch_seed = scalar_of(program, immediate(TYPE_UD, host->branch_seed));
    for (int scalar = 0; scalar < FIRST_SCALARS; scalar++)
        builder.scalars[scalar] = scalar_of(program, immediate(TYPE_UD, host->scalars[scalar]));
    for (int tile = 0; tile < FIRST_TILES; tile++)
        builder.tiles[tile] = load_tile(kernel, tile);
    build_block(&builder, 0, script.count);
    run_block(host, 0, script.count);
    for (int tile = 0; tile < FIRST_TILES; tile++) {
        transfer(kernel, MESSAGE_STORE, builder.tiles[tile], (INPUTS + MAX_STATEMENTS + tile) * TILE_BYTES,
                 TILE_REGISTERS);
        memcpy(host->memory.outputs[MAX_STATEMENTS + tile], host->tiles[tile], TILE_BYTES);
    }
    end_kernel(kernel);
    host->script = NULL;
    return &host->memory;
}

static void check_random_kernel(Kernel *kernel)
{
    Memory *memory = JOB_NEW(kernel->program->job, Memory, 1);
    const Memory *expected = build_random_kernel(kernel, ACTION_COUNT, memory);
    run_kernel(kernel, memory, sizeof *memory);
    for (size_t output = 0; output < COUNT_OF(memory->outputs); output++)
        if (memcmp(memory->outputs[output], expected->outputs[output], TILE_BYTES) != 0)
            fail_kernel(kernel, "output %zu is wrong", output);
}

START_TEST(random_kernels_match_the_host)
{
    for_seeds(400, _i ? 256 : 128, check_random_kernel);
}
END_TEST

static int waits_removed, waits_missed;

/* Takes one wait off the instruction, if it has that kind. */
static bool remove_wait(Instruction *instruction, int kind)
{
    Swsb *swsb = &instruction->swsb;
    if (kind == 0 && swsb->distance)
        swsb->pipe = swsb->distance = 0;
    else if (kind == 1 && swsb->token_use > TOKEN_SET)
        swsb->token_use = TOKEN_NONE;
    else if (kind == 2 && (instruction->opcode == OP_SYNC_ALLRD || instruction->opcode == OP_SYNC_ALLWR))
        *instruction = (Instruction){.opcode = OP_SYNC_NOP, .mode = lanes(1), .swsb = *swsb};
    else
        return false;
    return true;
}

static void count_missed_waits(Kernel *kernel)
{
    Program *program = kernel->program;
    Memory *memory = JOB_NEW(program->job, Memory, 1);
    /* Without branches, since the simulator sees only the code that runs. */
    build_random_kernel(kernel, DO_IF, memory);
    for (int index = 0; index < program->count; index++) {
        Instruction original = program->instructions[index];
        for (int kind = 0; kind < 3; kind++) {
            if (!remove_wait(&program->instructions[index], kind))
                continue;
            waits_removed++;
            waits_missed += !try_kernel(kernel, memory, sizeof *memory);
            program->instructions[index] = original;
        }
    }
}

START_TEST(nearly_every_wait_is_needed)
{
    /* The simulator reports each objection there. */
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    for_seeds(6, 256, count_missed_waits);
    ck_assert_int_gt(waits_removed, 500);
    /* Some of XeHPG's waits are workarounds, which only an audit asks for. */
    ck_assert_int_ge(100 * waits_missed, (test_hw_is("xehpg") ? 90 : 95) * waits_removed);
}
END_TEST

void add_flow_tests(Suite *suite)
{
    TCase *tests = tcase_create("flow");
    tcase_add_loop_test(tests, random_kernels_match_the_host, 0, 2);
    tcase_add_test(tests, nearly_every_wait_is_needed);
    suite_add_tcase(suite, tests);
}
