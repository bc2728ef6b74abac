// options: -cl-std=CL2.0
kernel void reader(read_only pipe int in) {}
kernel void parent(global atomic_int *out) {
    queue_t queue = get_default_queue();
    *out = 1;
    void (^child)(void) = ^{ out[0] = 1; };
}
