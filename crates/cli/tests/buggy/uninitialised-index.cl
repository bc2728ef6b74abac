//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    int at[2];
    at[l & 1] = g;
    out[g] = in[at[~l & 1] & 15];
}
// finds uninitialised-index.cl:9: in kernel 'run', work-item (0): an uninitialised value is used as an index or an address; it comes from 'at', declared at uninitialised-index.cl:7
