// The ChaCha20 stream cipher, one block for each work-item: uint4 rows, swizzles and rotates.
//! global 131072
//! in u32 8 0 4294967296
//! in u32 2097152 0 4294967296
//! out u32 2097152
#define QUARTER(a, b, c, d) \
    a += b, d = rotate(d ^ a, (uint4)16), c += d, b = rotate(b ^ c, (uint4)12), \
    a += b, d = rotate(d ^ a, (uint4)8), c += d, b = rotate(b ^ c, (uint4)7)

kernel void run(constant uint4 *key, global const uint16 *plain, global uint16 *cipher) {
    uint block = get_global_id(0);
    uint16 start = (uint16)(0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, key[0], key[1], block, 0, 0, 0);
    uint4 a = start.s0123, b = start.s4567, c = start.s89ab, d = start.scdef;
    for (int round = 0; round < 10; round++) {
        QUARTER(a, b, c, d);
        b = b.yzwx, c = c.zwxy, d = d.wxyz;
        QUARTER(a, b, c, d);
        b = b.wxyz, c = c.zwxy, d = d.yzwx;
    }
    cipher[block] = plain[block] ^ (start + (uint16)(a, b, c, d));
}
