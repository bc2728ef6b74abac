kernel void run(global int *out) {
    out[0] = get_global_linear_id();
    atomic_int counter;
}
