//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    out[g] = *(global const int *)((global const char *)in + l);
}
// finds alignment-scalar.cl:7: in kernel 'run', work-item (1): misaligned access at byte 1 of in: it must be aligned to 4 bytes
