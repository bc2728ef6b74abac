// Each of a few work-items sums a long block of its own, as code written for CPUs does.
//! global 8
//! group 1
//! in i32 4194304 0 100
//! out i32 8
//! value i32 524288
kernel void run(global const int *in, global int *out, int chunk) {
    int sum = 0, first = get_global_id(0) * chunk;
    for (int i = first; i < first + chunk; i++) sum += in[i];
    out[get_global_id(0)] = sum;
}
