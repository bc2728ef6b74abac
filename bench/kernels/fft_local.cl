// A 512-point radix-2 FFT for each group, between two local arrays: float2, twiddles and swapped pointers.
//! global 262144
//! group 256
//! in f32 1048576 -1 1
//! out f32 1048576
//! tolerance 1e-3
#define POINTS 512
float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

kernel void run(global const float2 *signal, global float2 *spectrum) {
    local float2 ping[POINTS], pong[POINTS];
    local float2 *from = ping, *to = pong;
    int i = get_local_id(0), base = get_group_id(0) * POINTS;
    from[i] = signal[base + i];
    from[i + POINTS / 2] = signal[base + i + POINTS / 2];
    for (int span = 1; span < POINTS; span *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int k = i & (span - 1);
        float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
        float2 even = from[i], odd = times(from[i + POINTS / 2], (float2)(cosine, sine));
        to[2 * i - k] = even + odd;
        to[2 * i - k + span] = even - odd;
        local float2 *spare = from;
        from = to, to = spare;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    spectrum[base + i] = from[i];
    spectrum[base + i + POINTS / 2] = from[i + POINTS / 2];
}
