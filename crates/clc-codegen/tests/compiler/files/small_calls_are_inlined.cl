// launch: 64 16 256
// optimised count 2: call[0]
// optimised count 2: function
int small(int x) { return x + 1; }
__attribute__((noinline)) int kept(int x) { return x * small(x); }
kernel void run(global int *out) {
    int i = get_global_id(0);
    out[i] = kept(small(i)) + kept(i);
}
