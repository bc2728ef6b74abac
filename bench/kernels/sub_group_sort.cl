// Sorts each run of eight keys with a bitonic network of shuffles.
//! global 1048576
//! group 64
//! options -cl-std=CL3.0
//! in i32 1048576 0 1000000
//! out i32 1048576
kernel void run(global const int *in, global int *out) {
    uint place = get_sub_group_local_id() % 8;
    int key = in[get_global_id(0)];
    for (uint run = 2; run <= 8; run *= 2) {
        for (uint reach = run / 2; reach > 0; reach /= 2) {
            int other = sub_group_shuffle_xor(key, reach);
            key = ((place & run) == 0) == ((place & reach) == 0) ? min(key, other) : max(key, other);
        }
    }
    out[get_global_id(0)] = key;
}
