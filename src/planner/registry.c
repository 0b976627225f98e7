#include "planner/registry.h"

#include <stdlib.h>

#include "planner/text_file.h"
#include "planner/text_file_io.h"

/* Stored files hold at least this many. A cost that they lack is estimated for a plan, and 0 for the device.
 */
enum { FIRST_COSTS = 18, FIRST_DEVICE_COSTS = 8 };

static const char device_word[] = "device";

static bool is_contraction(const Descriptor *desc)
{
    return desc->op == OPERATION_CONV ? !desc->depthwise
                                      : desc->op == OPERATION_MATMUL && desc->prop == XEJIT_FORWARD;
}

int class_of(Operation op, xejit_direction prop, xejit_type type, bool uses_tf32)
{
    /* A plan serves every type of its operands' size. */
    int nest = op == OPERATION_MATMUL ? NEST_KINDS - 1 : (int)prop;
    return nest * MULTIPLY_KINDS + (uses_tf32 ? MULTIPLY_KINDS - 1 : element_bytes(type) / 2);
}

int class_of_plan(const Descriptor *desc)
{
    xejit_type type = (desc->prop == XEJIT_BACKWARD_DATA ? desc->dst : desc->src).type;
    return class_of(desc->op, desc->prop, type, desc->fpmath);
}

Plan make_plan(Job *job, const Descriptor *desc)
{
    if (!is_contraction(desc))
        job_fail(job, XEJIT_INVALID_ARGUMENT,
                 "only contractions have plans: expected op=conv with no dw, or op=matmul prop=fwd");
    Plan plan = {.desc = *desc, .tiling = tiling_of(job, desc)};
    plan.model = estimate_model(desc, &plan.tiling);
    return plan;
}

Plan *add_plan(Job *job, Registry *registry, const Plan *plan)
{
    if (registry->count == registry->capacity)
        registry->plans = job_grow(job, registry->plans, sizeof(Plan), &registry->capacity);
    return memcpy(&registry->plans[registry->count++], plan, sizeof *plan);
}

void index_registry(Registry *registry)
{
    memset((void *)registry->classes, 0, sizeof registry->classes);
    for (int i = registry->count - 1; i >= 0; i--) {
        Plan *plan = &registry->plans[i];
        const Plan **first = &registry->classes[class_of_plan(&plan->desc)];
        plan->next_in_class = *first;
        *first = plan;
    }
}

void require_hw(Job *job, const Descriptor *desc, Hw hw)
{
    if (desc->hw != hw)
        job_fail(job, XEJIT_INVALID_ARGUMENT, "this is for hw=%s, and the device is %s",
                 target_of(desc->hw)->name, target_of(hw)->name);
}

typedef struct Parsing {
    Registry registry;
    Hw hw;
} Parsing;

bool is_device_line(const char *line)
{
    return strncmp(line, device_word, strlen(device_word)) == 0 && strchr(" \t|", line[strlen(device_word)]);
}

static void read_line(Job *job, char *line, void *context)
{
    Parsing *parsing = context;
    char *numbers = line;
    strsep(&numbers, "|");
    if (is_device_line(line)) {
        if (parsing->registry.device.costs[0] > 0)
            job_fail(job, XEJIT_INVALID_ARGUMENT, "a second 'device' line: delete one of them");
        read_numbers(job, numbers ? numbers : "", parsing->registry.device.costs, FIRST_DEVICE_COSTS,
                     DEVICE_COSTS);
        return;
    }
    Descriptor desc;
    parse_descriptor(job, line, &desc);
    require_hw(job, &desc, parsing->hw);
    Plan plan = make_plan(job, &desc);
    if (numbers)
        read_numbers(job, numbers, plan.model.costs, FIRST_COSTS, COSTS);
    add_plan(job, &parsing->registry, &plan);
}

static const FileFormat format = {"registry", 2, true, read_line};

Registry parse_registry(Job *job, const char *text, const char *name, Hw hw)
{
    Parsing parsing = {.hw = hw};
    parse_lines(job, &format, text, name, &parsing);
    index_registry(&parsing.registry);
    return parsing.registry;
}

const char *empty_registry(Job *job)
{
    return empty_file(job, &format);
}

const char *plan_line(Job *job, const Plan *plan)
{
    Text text = {.job = job};
    print_descriptor(&text, &plan->desc);
    text_append(&text, " |");
    print_numbers(&text, plan->model.costs, COSTS);
    return text.chars;
}

const char *device_line(Job *job, const DeviceModel *device)
{
    Text text = {.job = job};
    text_append(&text, "%s |", device_word);
    print_numbers(&text, device->costs, DEVICE_COSTS);
    return text.chars;
}

static const char *const builtin_texts[HW_COUNT] = {
#include "registry/texts.inc"
};

Registry load_registry(Job *job, Hw hw, int64_t l3_bytes)
{
    const char *path = getenv("XEJIT_REGISTRY");
    if (path && *path)
        return parse_registry(job, read_text_file(job, path, false), path, hw);
    Registry registry = parse_registry(job, builtin_registry(hw), "the built-in registry", hw);
    if (l3_bytes)
        registry.device.costs[CACHE_BYTES] = (double)l3_bytes;
    return registry;
}

const char *builtin_registry(Hw hw)
{
    return builtin_texts[hw];
}
