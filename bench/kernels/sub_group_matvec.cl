// A matrix times a vector, with one sub-group for each row. A group has 32 rows.
//! global 8192
//! group 64
//! options -cl-std=CL3.0
//! in f32 1048576 -1 1
//! in f32 256 -1 1
//! out f32 4096
//! value i32 256
kernel void run(global const float *matrix, global const float *x, global float *y, int columns) {
    int end = 32 * (get_group_id(0) + 1);
    for (int row = end - 32 + get_sub_group_id(); row < end; row += get_num_sub_groups()) {
        float sum = 0;
        for (int i = get_sub_group_local_id(); i < columns; i += get_sub_group_size())
            sum += matrix[row * columns + i] * x[i];
        sum = sub_group_reduce_add(sum);
        if (get_sub_group_local_id() == 0) y[row] = sum;
    }
}
