// Prices one option in each group by backward induction: a shrinking wavefront between barriers.
//! global 130560
//! group 255
//! in f32 512 5 30
//! out f32 512
//! local 1024
//! tolerance 1e-3
kernel void run(global const float *spots, global float *prices, local float *values) {
    int node = get_local_id(0), steps = get_local_size(0) - 1;
    float move = 0.3f * rsqrt((float)steps), chance = 0.5f - 0.25f * move, discount = exp(-0.02f / steps);
    values[node] = fmax(spots[get_group_id(0)] * exp(move * (2 * node - steps)) - 15, 0.0f);
    for (int level = steps; level > 0; level--) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float value = node < level ? discount * mix(values[node], values[node + 1], chance) : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (node < level) values[node] = value;
    }
    if (node == 0) prices[get_group_id(0)] = values[0];
}
