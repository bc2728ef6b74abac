//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    out[g] = (*(global const int4 *)(in + 1)).y;
}
// finds alignment-vector.cl:7: in kernel 'run', work-item (0): misaligned access at byte 4 of in: it must be aligned to 16 bytes
