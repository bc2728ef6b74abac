// Moves the keys of each block that are below its first one to the front: a broadcast, a scan and a reduction.
//! global 1048576
//! group 256
//! options -cl-std=CL3.0
//! in i32 1048576 0 1000000
//! out i32 1048576
kernel void run(global const int *in, global int *out) {
    int key = in[get_global_id(0)], is_low = key < work_group_broadcast(key, 0);
    int lows_before = work_group_scan_exclusive_add(is_low), lows = work_group_reduce_add(is_low);
    int place = is_low ? lows_before : lows + (int)get_local_id(0) - lows_before;
    out[get_group_id(0) * get_local_size(0) + place] = key;
}
