// The partial sums of a dot product, one for each group.
//! global 2097152
//! group 256
//! options -cl-std=CL3.0
//! in f32 2097152 0 1
//! in f32 2097152 0 1
//! out f32 8192
kernel void run(global const float *a, global const float *b, global float *partial) {
    float sum = work_group_reduce_add(a[get_global_id(0)] * b[get_global_id(0)]);
    if (get_local_id(0) == 0) partial[get_group_id(0)] = sum;
}
