// One push step of shortest paths over a random graph: idle vertices, uneven degrees and scattered global atomics.
//! global 262144
//! in u32 4194304 0 262144
//! in u8 4194304 1 100
//! in u8 262144 0 17
//! in u32 262144 0 4000
//! out u32 262144
//! value u32 1000
kernel void run(global const uint *targets, global const uchar *weights, global const uchar *degrees,
                global const uint *distance, global uint *saving, uint horizon) {
    uint vertex = get_global_id(0), here = distance[vertex];
    if (here > horizon) return;
    for (uint edge = vertex * 16; edge < vertex * 16 + degrees[vertex]; edge++) {
        uint target = targets[edge], offer = here + weights[edge];
        if (offer < distance[target]) atomic_max(&saving[target], distance[target] - offer);
    }
}
