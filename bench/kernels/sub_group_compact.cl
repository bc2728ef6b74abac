// Keeps the values of each block that pass a test, in order. A ballot gives each its place.
//! global 1048576
//! group 32
//! options -cl-std=CL3.0
//! in f32 1048576 0 1
//! out f32 1048576
//! value f32 0.6
kernel void run(global const float *in, global float *kept, float limit) {
    local uint counts[32];
    float x = in[get_global_id(0)];
    uint votes = sub_group_ballot(x > limit).x, lane = get_sub_group_local_id();
    if (lane == 0) counts[get_sub_group_id()] = popcount(votes);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint place = get_group_id(0) * 32 + popcount(votes & ((1u << lane) - 1));
    for (uint i = 0; i < get_sub_group_id(); i++) place += counts[i];
    if (x > limit) kept[place] = x;
}
