// Chains of 64-bit hashing: wide multiplies, shifts, and a remainder by a run-time value.
//! global 262144
//! out u64 262144
//! value i32 32
//! value u64 1000000007
kernel void run(global ulong *out, int rounds, ulong modulus) {
    ulong state = get_global_id(0), sum = 0;
    for (int i = 0; i < rounds; i++) {
        ulong z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        sum += rotate(z ^ z >> 31, (ulong)i) + popcount(z);
    }
    out[get_global_id(0)] = sum % modulus;
}
