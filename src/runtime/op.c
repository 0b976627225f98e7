/* Creating operations. */
#include "runtime/op.h"

#include <stdlib.h>

enum { MAX_REJECTED_PLANS = 64 };

typedef struct Sequencing {
    xejit_op *op;
    const uint8_t *misalignments;
    Kernel *kernels[MAX_STEPS]; /* acquired, and not yet a sequence's */
    int kernel_count;
    Sequence *result;
} Sequencing;

static void *allocate(Job *job, size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        job_fail(job, XEJIT_OUT_OF_MEMORY, "no host memory for an operation");
    return memory;
}

Schedule start_schedule(Job *job, const xejit_op *op)
{
    const xejit_engine *engine = op->engine;
    return (Schedule){.job = job,
                      .target = engine->target,
                      .cores = engine->cores,
                      .registry = &engine->registry,
                      .tuning = &engine->tuning,
                      .attr = op->attr,
                      .forced = op->attr->has_descriptor ? &op->attr->descriptor : NULL};
}

void run_scheduler(Schedule *schedule, const Request *request)
{
    schedule->conv = request->kind == REQUEST_CONV ? &request->conv : NULL;
    switch (request->kind) {
    case REQUEST_CONV: schedule_conv(schedule, &request->conv); break;
    case REQUEST_MATMUL: schedule_matmul(schedule, &request->matmul); break;
    case REQUEST_GROUP_NORM: schedule_group_norm(schedule, &request->norm); break;
    case REQUEST_FUSED: schedule_fused(schedule, request->fused); break;
    case REQUEST_REORDER: schedule_reorder(schedule, &request->reorder[0], &request->reorder[1]); break;
    }
}

static void release_kernels(Sequencing *sequencing)
{
    while (sequencing->kernel_count)
        release_kernel(sequencing->op->engine, sequencing->kernels[--sequencing->kernel_count]);
}

static xejit_status acquire_kernels(Sequencing *sequencing, const Schedule *schedule)
{
    for (int i = 0; i < schedule->step_count; i++) {
        xejit_status status =
            acquire_kernel(sequencing->op->engine, &schedule->steps[i]->key, &sequencing->kernels[i]);
        if (status != XEJIT_SUCCESS)
            return status;
        sequencing->kernel_count++;
    }
    return XEJIT_SUCCESS;
}

/* Integer steps take more registers than f32 ones, which a forced plan cannot allow for. */
static bool may_fit_without_epilogue(const Schedule *schedule, const KernelKey *key)
{
    return schedule->forced && !schedule->defers_epilogue && key->item_count && key->items[0].is_exact;
}

/* Nothing spills: a plan whose kernel does not fit is set aside. The next best is tried; or, where the
 * results must not change, a roomier form of the same. */
static void schedule_until_it_fits(Job *job, Sequencing *sequencing, Schedule *schedule)
{
    const xejit_op *op = sequencing->op;
    Descriptor *rejected = NULL;
    bool defers_epilogue = false;
    for (int rejected_count = 0;;) {
        *schedule = start_schedule(job, op);
        schedule->stock = (KernelStock){op->engine, has_kernel, atomic_load(&op->engine->reuse_margin)};
        schedule->rejected = rejected;
        schedule->rejected_count = rejected_count;
        schedule->defers_epilogue = defers_epilogue;
        schedule->choice = op->choice;
        memcpy(schedule->misalignments, sequencing->misalignments, ARG_COUNT);
        run_scheduler(schedule, &op->request);
        xejit_status status = acquire_kernels(sequencing, schedule);
        if (status == XEJIT_INVALID_ARGUMENT &&
            may_fit_without_epilogue(schedule, &schedule->steps[sequencing->kernel_count]->key)) {
            release_kernels(sequencing);
            defers_epilogue = true;
            continue;
        }
        bool had_a_choice =
            schedule->choice.splits && (!op->choice.splits || op->sequences) && !schedule->forced;
        if (status != XEJIT_INVALID_ARGUMENT || !had_a_choice || rejected_count == MAX_REJECTED_PLANS ||
            schedule->steps[sequencing->kernel_count]->key.desc.op != schedule->choice.desc.op) {
            pass_on(job, status);
            return;
        }
        release_kernels(sequencing);
        rejected = rejected ? rejected : JOB_NEW(job, Descriptor, MAX_REJECTED_PLANS);
        rejected[rejected_count++] = schedule->choice.desc;
    }
}

static void describe_op(Job *job, const Sequencing *sequencing, const Schedule *schedule)
{
    xejit_op *op = sequencing->op;
    op->name = schedule->name;
    op->choice = schedule->choice;
    size_t length = 1;
    for (int i = 0; i < schedule->step_count; i++)
        length += strlen(sequencing->kernels[i]->description) + 1;
    char *end = op->description = allocate(job, length);
    for (int i = 0; i < schedule->step_count; i++)
        end = stpcpy(stpcpy(end, sequencing->kernels[i]->description), "\n");

    size_t count = 0;
    for (xejit_arg arg = 0; arg < (xejit_arg)ARG_COUNT; arg++)
        count += schedule->tensors[arg] != NULL;
    op->tensors = allocate(job, count * sizeof(DeclaredTensor));
    for (xejit_arg arg = 0; arg < (xejit_arg)ARG_COUNT; arg++) {
        const xejit_tensor *tensor = schedule->tensors[arg];
        if (!tensor)
            continue;
        op->tensors[op->tensor_count++] =
            (DeclaredTensor){arg, schedule->outputs >> arg & 1, (size_t)tensor_span(tensor), *tensor};
        op->declared_args |= UINT64_C(1) << arg;
    }
}

static void make_sequence(Job *job, void *context)
{
    Sequencing *sequencing = context;
    Schedule schedule;
    schedule_until_it_fits(job, sequencing, &schedule);
    if (!sequencing->op->sequences)
        describe_op(job, sequencing, &schedule);

    size_t head = sizeof(Sequence) + sizeof(Launch) * (size_t)schedule.step_count, bytes = head;
    for (int i = 0; i < schedule.step_count; i++)
        bytes += (size_t)sequencing->kernels[i]->recipe.struct_bytes;
    Sequence *sequence = sequencing->result = allocate(job, bytes);
    memcpy(sequence->misalignments, sequencing->misalignments, ARG_COUNT);
    sequence->scratch_bytes = (size_t)schedule.scratch_bytes;
    sequence->count = schedule.step_count;
    uint8_t *next = (uint8_t *)sequence + head;
    for (int i = 0; i < schedule.step_count; i++) {
        Launch *launch = &sequence->launches[i];
        const Problem *problem = &schedule.steps[i]->problem;
        launch->kernel = sequencing->kernels[i];
        const LaunchRecipe *recipe = &launch->kernel->recipe;
        launch->argument_struct = next;
        next += recipe->struct_bytes;
        evaluate_launch(recipe, problem, launch->argument_struct, launch->global_size);
        for (int pointer = 0; pointer < recipe->pointer_count; pointer++)
            launch->pointers[pointer] = problem->slots[recipe->pointers[pointer].slot].memory.arg;
    }
    sequencing->kernel_count = 0;
}

xejit_status add_sequence(xejit_op *op, const uint8_t misalignments[ARG_COUNT], Sequence **sequence)
{
    Sequencing sequencing = {.op = op, .misalignments = misalignments};
    xejit_status status = run_job(make_sequence, &sequencing);
    release_kernels(&sequencing);
    Sequence **end = &op->sequences;
    while (*end)
        end = &(*end)->next;
    *end = *sequence = sequencing.result;
    return status;
}

static xejit_status copy_request(xejit_op *op, const Request *request)
{
    op->request = *request;
    if (request->kind != REQUEST_FUSED)
        return XEJIT_SUCCESS;
    size_t bytes = fused_request_bytes(&request->fused->graph);
    op->request.fused = malloc(bytes);
    if (!op->request.fused)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for an operation");
    memcpy(op->request.fused, request->fused, bytes);
    return XEJIT_SUCCESS;
}

static xejit_status copy_attributes(xejit_op *op, const xejit_attr *attr)
{
    static const xejit_attr defaults;
    attr = attr ? attr : &defaults;
    op->attr = malloc(sizeof *attr);
    if (!op->attr)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for an operation");
    memcpy(op->attr, attr, attr_bytes(attr));
    const char *forced = getenv("XEJIT_DESC");
    if (attr->has_descriptor || !forced || !*forced || op->request.kind == REQUEST_REORDER ||
        op->request.kind == REQUEST_FUSED)
        return XEJIT_SUCCESS;
    return xejit_attr_set_descriptor(op->attr, forced);
}

xejit_status create_op(xejit_engine *engine, const Request *request, const xejit_attr *attr,
                       const Choice *choice, xejit_op **result)
{
    static const uint8_t aligned[ARG_COUNT];
    REQUIRE_ARGUMENT(result);
    *result = NULL;
    REQUIRE_ARGUMENT(engine);
    xejit_op *op = calloc(1, sizeof *op);
    if (!op)
        return report(XEJIT_OUT_OF_MEMORY, "no host memory for an operation");
    atomic_fetch_add(&engine->references, 1);
    op->engine = engine;
    if (choice)
        op->choice = *choice;
    pthread_mutex_init(&op->lock, NULL);
    Sequence *sequence;
    xejit_status status = copy_request(op, request);
    if (status == XEJIT_SUCCESS)
        status = copy_attributes(op, attr);
    if (status == XEJIT_SUCCESS)
        status = add_sequence(op, aligned, &sequence);
    if (status == XEJIT_SUCCESS)
        *result = op;
    else
        xejit_op_destroy(op);
    return status;
}

xejit_status xejit_conv_create(xejit_engine *engine, const xejit_conv *conv, const xejit_attr *attr,
                               xejit_op **op)
{
    REQUIRE_ARGUMENT(conv);
    return create_op(engine, &(Request){REQUEST_CONV, .conv = *conv}, attr, NULL, op);
}

xejit_status xejit_matmul_create(xejit_engine *engine, const xejit_matmul *matmul, const xejit_attr *attr,
                                 xejit_op **op)
{
    REQUIRE_ARGUMENT(matmul);
    return create_op(engine, &(Request){REQUEST_MATMUL, .matmul = *matmul}, attr, NULL, op);
}

xejit_status xejit_group_norm_create(xejit_engine *engine, const xejit_group_norm *norm,
                                     const xejit_attr *attr, xejit_op **op)
{
    REQUIRE_ARGUMENT(norm);
    return create_op(engine, &(Request){REQUEST_GROUP_NORM, .norm = *norm}, attr, NULL, op);
}

xejit_status xejit_reorder_create(xejit_engine *engine, const xejit_tensor *src, const xejit_tensor *dst,
                                  xejit_op **op)
{
    REQUIRE_ARGUMENT(src);
    REQUIRE_ARGUMENT(dst);
    return create_op(engine, &(Request){REQUEST_REORDER, .reorder = {*src, *dst}}, NULL, NULL, op);
}

void xejit_op_destroy(xejit_op *op)
{
    if (!op)
        return;
    while (op->sequences) {
        Sequence *sequence = op->sequences;
        op->sequences = sequence->next;
        for (int i = 0; i < sequence->count; i++)
            release_kernel(op->engine, sequence->launches[i].kernel);
        free(sequence);
    }
    withdraw_scratch_need(&op->engine->scratch, &op->scratch_need);
    pthread_mutex_destroy(&op->lock);
    xejit_engine_destroy(op->engine);
    if (op->request.kind == REQUEST_FUSED)
        free(op->request.fused);
    free(op->attr);
    free(op->description);
    free(op->tensors);
    free(op);
}

xejit_status xejit_op_tensor(const xejit_op *op, xejit_arg arg, xejit_tensor *tensor)
{
    REQUIRE_ARGUMENT(op);
    REQUIRE_ARGUMENT(tensor);
    *tensor = (xejit_tensor){0};
    for (int i = 0; i < op->tensor_count; i++)
        if (op->tensors[i].arg == arg)
            *tensor = op->tensors[i].tensor;
    return XEJIT_SUCCESS;
}

size_t xejit_op_scratch_bytes(const xejit_op *op)
{
    return op ? op->sequences->scratch_bytes : 0;
}

const char *xejit_op_name(const xejit_op *op)
{
    return op ? op->name : "";
}

const char *xejit_op_describe(const xejit_op *op)
{
    return op ? op->description : "";
}

size_t xejit_op_launch_count(const xejit_op *op)
{
    return op ? (size_t)op->sequences->count : 0;
}

xejit_status xejit_op_export(const xejit_op *op, size_t index, xejit_launch *launch)
{
    REQUIRE_ARGUMENT(op);
    REQUIRE_ARGUMENT(launch);
    if (index >= xejit_op_launch_count(op))
        return report(XEJIT_INVALID_ARGUMENT, "there is no launch %zu: the operation has %d", index,
                      op->sequences->count);
    const Launch *own = &op->sequences->launches[index];
    const Kernel *kernel = own->kernel;
    uint32_t lanes = (uint32_t)kernel->recipe.lanes_per_group;
    *launch = (xejit_launch){.zebin = kernel->zebin.data,
                             .zebin_bytes = kernel->zebin.size,
                             .kernel_name = kernel->name,
                             .group_size = {lanes, 1, 1},
                             .pointers = own->pointers,
                             .pointer_count = (size_t)kernel->recipe.pointer_count,
                             .struct_argument = own->argument_struct,
                             .struct_bytes = (size_t)kernel->recipe.struct_bytes};
    for (int axis = 0; axis < 3; axis++)
        launch->group_count[axis] = (uint32_t)(own->global_size[axis] / launch->group_size[axis]);
    return XEJIT_SUCCESS;
}
