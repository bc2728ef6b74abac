// AES-style rounds through a table that each group copies to local memory: byte extraction and small gathers.
//! global 262144
//! group 64
//! in u32 256 0 4294967296
//! in u32 40 0 4294967296
//! in u32 1048576 0 4294967296
//! out u32 1048576
uint column(local const uint *table, uint a, uint b, uint c, uint d) {
    return table[a & 255] ^ rotate(table[b >> 8 & 255], 8u) ^ rotate(table[c >> 16 & 255], 16u) ^ rotate(table[d >> 24], 24u);
}

kernel void run(global const uint *box, constant uint4 *keys, global const uint4 *plain, global uint4 *cipher) {
    local uint table[256];
    for (int i = get_local_id(0); i < 256; i += get_local_size(0)) table[i] = box[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    uint4 s = plain[get_global_id(0)];
    for (int round = 0; round < 10; round++)
        s = keys[round] ^ (uint4)(column(table, s.x, s.y, s.z, s.w), column(table, s.y, s.z, s.w, s.x),
                                  column(table, s.z, s.w, s.x, s.y), column(table, s.w, s.x, s.y, s.z));
    cipher[get_global_id(0)] = s;
}
