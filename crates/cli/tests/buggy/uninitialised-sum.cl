//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    int sum;
    for (int i = 0; i < 4; i++) sum += in[i];
    out[g] = sum;
}
// finds uninitialised-sum.cl:9: in kernel 'run', work-item (0): an uninitialised value is written to out[0]; it comes from 'sum', declared at uninitialised-sum.cl:7
