/* What any run of the compiler costs. */
kernel void empty(void) {}
