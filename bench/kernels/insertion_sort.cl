// Sorts rows of 16 keys by insertion in a private array: indices and trip counts that differ by work-item.
//! global 65536
//! in i32 1048576 -100000 100000
//! out i32 1048576
#define ROW 16
kernel void run(global const int *in, global int *out) {
    int keys[ROW];
    size_t row = get_global_id(0) * ROW;
    for (int i = 0; i < ROW; i++) {
        int key = in[row + i], at = i;
        for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
    for (int i = 0; i < ROW; i++) out[row + i] = keys[i];
}
