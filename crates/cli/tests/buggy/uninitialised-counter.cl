//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int count;
    atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[g] = count;
}
// finds uninitialised-counter.cl:8: in kernel 'run', work-item (0): an atomic function uses count, which is uninitialised
