//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), x;
    if (g % 16 != 3) x = in[g];
    out[g] = sub_group_broadcast(x, 2);
    out[g] = sub_group_shuffle_xor(x, 1);
}
// finds uninitialised-in-another-lane.cl:9: in kernel 'run', work-item (2): an uninitialised value is written to out[2]; it comes from 'x', declared at uninitialised-in-another-lane.cl:6
