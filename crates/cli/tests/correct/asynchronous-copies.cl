//! global 16
//! group 8
//! in i32 16 1 100
//! out i32 16
kernel void run(global const int *in, global int *out) {
    int g = get_global_id(0), l = get_local_id(0);
    local int tile[8];
    event_t copied = async_work_group_copy(tile, in + 8 * get_group_id(0), 8, 0);
    wait_group_events(1, &copied);
    out[g] = tile[7 - l];
}
