//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    atomic_inc(out);
    if (g == 15) out[1] = out[0];
}
// finds races-atomic-and-plain.cl:8: in kernel 'run', work-item (15): data race on out[0] in global memory: this read conflicts with the atomic access at races-atomic-and-plain.cl:7 by work-item (0) of another group
