/* fused/softmax.txt, with a work-group for each row. */
static float widen(ushort bits)
{
    return as_float((uint)bits << 16);
}

static ushort narrow(float value)
{
    uint bits = as_uint(value);
    return isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

kernel void softmax(global const ushort *x, global ushort *y, int columns)
{
    size_t start = get_group_id(0) * columns;
    int first = get_local_id(0), step = get_local_size(0);
    float top = -INFINITY, total = 0;
    for (int i = first; i < columns; i += step)
        top = fmax(top, widen(x[start + i]));
    top = work_group_reduce_max(top);
    for (int i = first; i < columns; i += step)
        total += exp(widen(x[start + i]) - top);
    float share = 1 / work_group_reduce_add(total);
    for (int i = first; i < columns; i += step)
        y[start + i] = narrow(exp(widen(x[start + i]) - top) * share);
}
