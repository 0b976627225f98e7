/* Loads and launches exported kernels through Level Zero, on Intel's driver with no GPU. Nothing executes. */
#include <level_zero/ze_api.h>

#include "exported.h"

#define CHECK_ZE(call) ck_assert_int_eq(call, ZE_RESULT_SUCCESS)

static void append_launch(ze_context_handle_t context, ze_device_handle_t gpu, ze_command_list_handle_t list,
                          const xejit_launch *launch, void *memory)
{
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    ze_module_desc_t binary = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                               .format = ZE_MODULE_FORMAT_NATIVE,
                               .inputSize = launch->zebin_bytes,
                               .pInputModule = launch->zebin};
    CHECK_ZE(zeModuleCreate(context, gpu, &binary, &module, NULL));
    ze_kernel_desc_t name = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = launch->kernel_name};
    CHECK_ZE(zeKernelCreate(module, &name, &kernel));
    ze_kernel_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    CHECK_ZE(zeKernelGetProperties(kernel, &properties));
    ck_assert_uint_eq(properties.numKernelArgs, launch->pointer_count + 1);

    CHECK_ZE(
        zeKernelSetGroupSize(kernel, launch->group_size[0], launch->group_size[1], launch->group_size[2]));
    for (uint32_t i = 0; i < launch->pointer_count; i++)
        CHECK_ZE(zeKernelSetArgumentValue(kernel, i, sizeof memory, &memory));
    CHECK_ZE(zeKernelSetArgumentValue(kernel, (uint32_t)launch->pointer_count, launch->struct_bytes,
                                      launch->struct_argument));
    ze_group_count_t groups = {launch->group_count[0], launch->group_count[1], launch->group_count[2]};
    CHECK_ZE(zeCommandListAppendLaunchKernel(list, kernel, &groups, NULL, 0, NULL));
    CHECK_ZE(zeCommandListAppendBarrier(list, NULL, 0, NULL));
}

START_TEST(the_driver_takes_every_launch)
{
    uint32_t one = 1;
    ze_driver_handle_t driver;
    ze_device_handle_t gpu;
    ze_context_handle_t context;
    ze_command_list_handle_t list;
    ze_command_queue_handle_t queue;
    void *memory;
    CHECK_ZE(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    CHECK_ZE(zeDriverGet(&one, &driver));
    CHECK_ZE(zeDeviceGet(driver, &one, &gpu));
    CHECK_ZE(
        zeContextCreate(driver, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    CHECK_ZE(zeMemAllocDevice(context,
                              &(ze_device_mem_alloc_desc_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC},
                              EXPORTED_BYTES, 64, gpu, &memory));
    CHECK_ZE(zeCommandListCreate(
        context, gpu, &(ze_command_list_desc_t){.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC}, &list));
    CHECK_ZE(zeCommandQueueCreate(
        context, gpu, &(ze_command_queue_desc_t){.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC}, &queue));

    xejit_op *op = create_offline();
    for (size_t i = 0; i < xejit_op_launch_count(op); i++) {
        xejit_launch launch;
        CHECK_XEJIT(xejit_op_export(op, i, &launch));
        append_launch(context, gpu, list, &launch, memory);
    }
    CHECK_ZE(zeCommandListClose(list));
    CHECK_ZE(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    xejit_op_destroy(op);
}
END_TEST

/* The launches never finish, so the driver's objects cannot be destroyed. */
__attribute__((visibility("default"))) const char *
__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "detect_leaks=0";
}

int main(void)
{
    TCase *tests = tcase_create("level-zero");
    tcase_add_test(tests, the_driver_takes_every_launch);
    return run_test_case("level-zero", tests);
}
