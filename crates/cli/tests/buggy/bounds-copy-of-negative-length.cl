//! global 64
//! group 32
//! in i32 64 1 100
//! out i32 64
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[32];
    event_t done = async_work_group_copy(tile, in, -in[0], 0);
    wait_group_events(1, &done);
}
// finds bounds-copy-of-negative-length.cl:8: in kernel 'run', work-item (31): out-of-bounds read of in[67108864], whose length is 64
// finds bounds-copy-of-negative-length.cl:8: in kernel 'run', work-item (31): out-of-bounds write to tile[67108864], whose length is 32
