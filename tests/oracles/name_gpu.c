/* Prints the GPU that an engine takes Intel's driver's device for, or why it refuses it. */
#include <stdio.h>

#include "oracles/intel_driver.h"
#include "xejit/xejit.h"

int main(void)
{
    IntelDriver driver = open_intel_driver();
    xejit_engine *engine;
    xejit_status status = xejit_engine_create(driver.context, driver.device, &engine);
    if (status == XEJIT_SUCCESS)
        printf("hw=%s\n", xejit_engine_hw(engine));
    else
        puts(xejit_last_error());
    xejit_engine_destroy(engine);
    close_intel_driver(&driver);
    return status != XEJIT_SUCCESS;
}
