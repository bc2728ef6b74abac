// launch: 64 16 256
// optimised count 0: loop
// optimised count 0: load
// optimised count 1: store
typedef union { uint words[8]; uchar bytes[32]; } block;
void fill(block *it, uint seed) { for (int i = 0; i < 8; i++) it->words[i] = seed * (i + 3); }
kernel void run(global uint *out) {
    block it;
    fill(&it, get_global_id(0));
    uint sum = 0;
    for (int i = 0; i < 32; i += 3) sum += it.bytes[i];
    out[get_global_id(0)] = sum;
}
