//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int count;
    if (l == 0) count = 0;
    atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = count;
}
// finds races-counter-set-without-a-barrier.cl:9: in kernel 'run', work-item (1): data race on count in local memory: this atomic access conflicts with the write at races-counter-set-without-a-barrier.cl:8 by work-item (0)
