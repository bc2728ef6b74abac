// The block-local step of a radix sort: four one-bit splits, each with a scan in local memory.
//! global 262144
//! group 256
//! in u32 262144 0 4000000000
//! out u32 262144
//! value u32 8
#define BLOCK 256
__kernel void run(__global const uint *keys, __global uint *sorted, uint first_bit) {
    __local uint sums[BLOCK];
    __local uint staged[BLOCK];
    uint lid = get_local_id(0);
    uint key = keys[get_global_id(0)];
    for (uint bit = first_bit; bit < first_bit + 4; bit++) {
        uint zero = ((key >> bit) & 1) ^ 1;
        sums[lid] = zero;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint offset = 1; offset < BLOCK; offset <<= 1) {
            uint add = lid >= offset ? sums[lid - offset] : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            sums[lid] += add;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        uint before = sums[lid] - zero;
        uint rank = zero ? before : sums[BLOCK - 1] + lid - before;
        staged[rank] = key;
        barrier(CLK_LOCAL_MEM_FENCE);
        key = staged[lid];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    sorted[get_global_id(0)] = key;
}
