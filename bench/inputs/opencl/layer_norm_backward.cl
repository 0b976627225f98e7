/* fused/layer_norm_backward.txt, with a work-group for each row. */
static float widen(ushort bits)
{
    return as_float((uint)bits << 16);
}

static ushort narrow(float value)
{
    uint bits = as_uint(value);
    return isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

kernel void layer_norm_backward(global const ushort *x, global const ushort *dy, global const float *weight,
                                global const float *saved_mean, global const float *saved_rstd,
                                global ushort *dx, int columns)
{
    size_t row = get_group_id(0), start = row * columns;
    int first = get_local_id(0), step = get_local_size(0);
    float mean = saved_mean[row], rstd = saved_rstd[row], plain = 0, weighted = 0;
    for (int i = first; i < columns; i += step) {
        float g = widen(dy[start + i]) * weight[i];
        plain += g;
        weighted += g * (widen(x[start + i]) - mean) * rstd;
    }
    plain = work_group_reduce_add(plain) / columns;
    weighted = work_group_reduce_add(weighted) / columns;
    for (int i = first; i < columns; i += step) {
        float normal = (widen(x[start + i]) - mean) * rstd;
        dx[start + i] = narrow((widen(dy[start + i]) * weight[i] - plain - normal * weighted) * rstd);
    }
}
