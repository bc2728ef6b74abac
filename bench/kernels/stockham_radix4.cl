// One radix-4 pass of a Stockham FFT over a million complex values.
//! global 262144
//! in f32 2097152 -1 1
//! out f32 2097152
//! value i32 64
//! tolerance 1e-3
float2 cmul(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

float2 twiddle(float2 a, int k, float alpha) {
    float c, s = sincos((float)k * alpha, &c);
    return cmul(a, (float2)(c, s));
}

__kernel void run(__global const float2 *x, __global float2 *y, int p) {
    int t = get_global_size(0);
    int i = get_global_id(0);
    int k = i & (p - 1);
    x += i;
    y += ((i - k) << 2) + k;
    float alpha = -M_PI_F * (float)k / (float)(2 * p);
    float2 u0 = x[0];
    float2 u1 = twiddle(x[t], 1, alpha);
    float2 u2 = twiddle(x[2 * t], 2, alpha);
    float2 u3 = twiddle(x[3 * t], 3, alpha);
    float2 v0 = u0 + u2, v1 = u0 - u2, v2 = u1 + u3, d = u1 - u3;
    float2 v3 = (float2)(d.y, -d.x);
    y[0] = v0 + v2;
    y[p] = v1 + v3;
    y[2 * p] = v0 - v2;
    y[3 * p] = v1 - v3;
}
