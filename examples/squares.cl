// The smallest kernel file: eight work-items, and one output.
//! global 8
//! out i32 8
kernel void run(global int *squares) {
    int i = get_global_id(0);
    squares[i] = i * i;
}
