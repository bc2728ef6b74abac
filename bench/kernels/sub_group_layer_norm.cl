// Normalises each row by one group: two sums, each over sub-groups and then through local memory.
//! global 262144
//! group 64
//! options -cl-std=CL3.0
//! in f32 2097152 -4 4
//! in f32 512 0.5 1.5
//! out f32 2097152
//! value i32 512
float group_sum(float x, local float *partial) {
    x = sub_group_reduce_add(x);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_sub_group_local_id() == 0) partial[get_sub_group_id()] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (uint i = 0; i < get_num_sub_groups(); i++) sum += partial[i];
    return sum;
}

kernel void run(global const float *in, global const float *gain, global float *out, int columns) {
    local float partial[64];
    int first = get_local_id(0);
    in += get_group_id(0) * columns, out += get_group_id(0) * columns;
    float sum = 0, squares = 0;
    for (int i = first; i < columns; i += 64) sum += in[i];
    float mean = group_sum(sum, partial) / columns;
    for (int i = first; i < columns; i += 64) squares += (in[i] - mean) * (in[i] - mean);
    float scale = rsqrt(group_sum(squares, partial) / columns + 1e-5f);
    for (int i = first; i < columns; i += 64) out[i] = (in[i] - mean) * scale * gain[i];
}
