// A smoothing filter that reads its neighbours from a tile in local memory where it can, and else from global memory.
//! global 1048576
//! group 128
//! options -cl-std=CL3.0
//! in f32 1048584 0 1
//! out f32 1048576
const float *find(const float *tile, const float *all, int offset) {
    return offset < get_local_size(0) ? tile + offset : all + offset;
}

kernel void run(global const float *in, global float *out) {
    local float tile[128];
    int place = get_local_id(0);
    in += get_group_id(0) * 128;
    tile[place] = in[place];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int tap = 0; tap < 9; tap++) sum += (5 - abs(tap - 4)) * *find(tile, in, place + tap);
    out[get_global_id(0)] = sum / 25;
}
