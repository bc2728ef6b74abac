//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
typedef struct { int a, b; } Pair;
__attribute__((noinline)) float total(Pair p) { return p.a + p.b; }
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    Pair p[2];
    p[l & 1].a = in[g];
    Pair q = p[l & 1];
    out[g] = exp(total(q));
}
// finds uninitialised-through-calls.cl:12: in kernel 'run', work-item (0): an uninitialised value is written to out[0]; it comes from 'p', read at uninitialised-through-calls.cl:6
