//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
typedef struct __attribute__((packed)) { char c; int x, y[2]; } Packed;
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    global Packed *p = (global Packed *)out;
    if (g < 4) p[g].x = p[g].y[l & 1] = vload4(0, in + 1).z;
}
