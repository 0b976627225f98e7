/* A user's program, in the C that is also C++. It creates a convolution on the first device. */
#include <stdio.h>
#include <string.h>
#include <xejit/xejit.h>

/* The library has an internal function of this name, which must not clash. */
int validate_program(xejit_status status);
int validate_program(xejit_status status)
{
    if (status != XEJIT_SUCCESS)
        fprintf(stderr, "%s\n", xejit_last_error());
    return status == XEJIT_SUCCESS;
}

int main(void)
{
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);

    const int64_t activations[] = {2, 32, 8}, weights[] = {32, 32, 1};
    xejit_conv conv;
    memset(&conv, 0, sizeof conv);
    conv.strides[0] = conv.dilations[0] = 1;
    xejit_engine *engine = NULL;
    xejit_op *op = NULL;
    if (!validate_program(xejit_tensor_init(&conv.src, XEJIT_F32, 3, activations, "axb")) ||
        !validate_program(xejit_tensor_init(&conv.dst, XEJIT_F32, 3, activations, "axb")) ||
        !validate_program(xejit_tensor_init(&conv.weights, XEJIT_F32, 3, weights, "any")) ||
        !validate_program(xejit_engine_create(context, device, &engine)) ||
        !validate_program(xejit_conv_create(engine, &conv, NULL, &op)))
        return 1;
    printf("%s %s\n", xejit_version(), xejit_op_name(op));
    xejit_op_destroy(op);
    xejit_engine_destroy(engine);
    clReleaseContext(context);
    return 0;
}
