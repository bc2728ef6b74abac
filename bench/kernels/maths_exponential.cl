// The exponential, logarithmic and power functions of float.
//! global 262144
//! in f32 262144 0.05 0.95
//! in f32 262144 1.1 9
//! out f32 262144
//! tolerance 1e-4
kernel void run(global const float *small, global const float *large, global float *sums) {
    float x = small[get_global_id(0)], y = large[get_global_id(0)];
    sums[get_global_id(0)] = exp(x) + exp2(x) + exp10(x) + expm1(x) + log(y) + log2(y) + log10(y) + log1p(y)
        + pow(y, x) + powr(x, y) + pown(x, (int)y) + rootn(y, 3) + cbrt(y) + sqrt(y) + rsqrt(y) + hypot(x, y);
}
