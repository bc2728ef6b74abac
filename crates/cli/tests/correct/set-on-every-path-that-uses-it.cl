//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    int x, found = 0;
    for (int i = 0; i < l; i++)
        if (in[i] > 50) x = i, found = 1;
    out[g] = found && x > 1 ? x : -1;
    if (!found || x == 0) out[g]++;
}
