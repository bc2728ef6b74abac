//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
typedef struct { union { char tag; short s[3]; } u; int unused; } Small;
typedef struct { char tag; int rest[100]; } Large;
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    Small a, b;
    Large c, d;
    a.u.tag = c.tag = l;
    b = a, d = c;
    float4 v;
    v.xy = in[g];
    v = sin(v) * 2;
    out[g] = b.u.tag + d.tag + v.y;
    local Small all[8];
    all[l] = b;
}
