// The SHA-1 compression function over four 64-byte blocks for each work-item.
//! global 32768
//! in u32 2097152 0 4294967295
//! out u32 163840
//! value i32 4
#define SWAP(x) as_uint(as_uchar4(x).wzyx)

void compress(uint *state, __global const uint *block) {
    uint w[80];
    for (int i = 0; i < 16; i++) w[i] = SWAP(block[i]);
    for (int i = 16; i < 80; i++) w[i] = rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1u);
    uint a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (int i = 0; i < 80; i++) {
        uint f, k;
        if (i < 20) { f = bitselect(d, c, b); k = 0x5A827999; }
        else if (i < 40) { f = b ^ c ^ d; k = 0x6ED9EBA1; }
        else if (i < 60) { f = (b & c) | (b & d) | (c & d); k = 0x8F1BBCDC; }
        else { f = b ^ c ^ d; k = 0xCA62C1D6; }
        uint t = rotate(a, 5u) + f + e + k + w[i];
        e = d; d = c; c = rotate(b, 30u); b = a; a = t;
    }
    state[0] += a; state[1] += b; state[2] += c; state[3] += d; state[4] += e;
}

__kernel void run(__global const uint *messages, __global uint *digests, int blocks) {
    size_t gid = get_global_id(0);
    uint state[5] = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0};
    for (int b = 0; b < blocks; b++) compress(state, messages + (gid * blocks + b) * 16);
    for (int i = 0; i < 5; i++) digests[gid * 5 + i] = state[i];
}
