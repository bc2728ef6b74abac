// Softmax of each row by one group: strided loops, two local reductions and exp.
//! global 131072
//! group 64
//! in f32 2048000 -8 8
//! out f32 2048000
//! value i32 1000
//! tolerance 1e-6
#define REDUCE(value, combine) \
    shared[lane] = value; \
    for (int reach = 32; reach > 0; reach >>= 1) { \
        barrier(CLK_LOCAL_MEM_FENCE); \
        if (lane < reach) shared[lane] = combine(shared[lane], shared[lane + reach]); \
    } \
    barrier(CLK_LOCAL_MEM_FENCE); \
    value = shared[0]; \
    barrier(CLK_LOCAL_MEM_FENCE)
#define SUM(a, b) ((a) + (b))

kernel void run(global const float *scores, global float *chances, int columns) {
    local float shared[64];
    int lane = get_local_id(0);
    scores += get_group_id(0) * columns, chances += get_group_id(0) * columns;
    float top = -INFINITY, total = 0;
    for (int i = lane; i < columns; i += 64) top = fmax(top, scores[i]);
    REDUCE(top, fmax);
    for (int i = lane; i < columns; i += 64) total += chances[i] = exp(scores[i] - top);
    REDUCE(total, SUM);
    for (int i = lane; i < columns; i += 64) chances[i] /= total;
}
