//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    if (g == 0) out[0] = 0;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_add(out, in[g]);
}
// finds races-counter-set-by-one-group.cl:9: in kernel 'run', work-item (32): data race on out[0] in global memory: this atomic access conflicts with the write at races-counter-set-by-one-group.cl:7 by work-item (0) of another group
