//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
__attribute__((noinline)) void put(global int *to, int at, int value) { to[at] = value; }
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    put(out, g / 2, g);
}
// finds races-in-a-function.cl:5: in kernel 'run', work-item (1): data race on out[0] in global memory: this write conflicts with the write at races-in-a-function.cl:5 by work-item (0)
