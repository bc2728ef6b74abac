// The ways in which LLVM ends a loop: the first access is proved, and the second goes one too far.
// launch: 16 16 64 4000 4000 4000 4000 1000
// optimised count 2: load[i32,1,false,true]
// optimised count 2: load[i32,1,false,false]
kernel void run(global int *out, global int *a, global int *b, global int *c, global int *d, int n) {
    int sum = 0, i = 0;
    do sum = sum * 3 + a[i] * b[i + 1]; while (i++ < n - 1);
    for (i = 0; i != n; i++) sum = sum * 3 + c[i] * d[i + 1];
    out[get_global_id(0)] = sum;
}
