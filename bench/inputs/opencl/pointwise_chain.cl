/* fused/pointwise_chain.txt, with a work-item for each element. */
kernel void pointwise_chain(global const float *x, global const float *gate, global const float *residual,
                            global const float *bias, global float *y, float scale, int columns)
{
    size_t column = get_global_id(0), at = get_global_id(1) * columns + column;
    if (column >= columns)
        return;
    float h = x[at] + bias[column];
    float inner = 0.7978846f * (h + 0.044715f * (h * h * h));
    float gelu = 0.5f * h * (1 + tanh(inner));
    float gated = gelu * (gate[at] / (1 + exp(-gate[at])));
    float mixed = gated * scale + residual[at];
    float leaky = mixed > 0 ? mixed : mixed * 0.01f;
    y[at] = clamp(leaky, -6.0f, 6.0f);
}
