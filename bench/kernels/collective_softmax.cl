// Softmax of each row by one group, with the work-group functions for its two reductions.
//! global 262144
//! group 128
//! options -cl-std=CL3.0
//! in f32 1048576 -8 8
//! out f32 1048576
//! value i32 512
//! tolerance 1e-6
kernel void run(global const float *scores, global float *chances, int columns) {
    int first = get_local_id(0), step = get_local_size(0);
    scores += get_group_id(0) * columns, chances += get_group_id(0) * columns;
    float top = -INFINITY, total = 0;
    for (int i = first; i < columns; i += step) top = fmax(top, scores[i]);
    top = work_group_reduce_max(top);
    for (int i = first; i < columns; i += step) total += chances[i] = exp(scores[i] - top);
    total = work_group_reduce_add(total);
    for (int i = first; i < columns; i += step) chances[i] /= total;
}
