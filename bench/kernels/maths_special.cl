// The error, gamma, remainder and rounding functions of float.
//! global 262144
//! in f32 262144 0.05 0.95
//! in f32 262144 1.1 9
//! out f32 262144
//! tolerance 1e-4
kernel void run(global const float *small, global const float *large, global float *sums) {
    float x = small[get_global_id(0)], y = large[get_global_id(0)];
    sums[get_global_id(0)] = erf(x) + erfc(y) + tgamma(x) + lgamma(y) + fmod(y, x) + remainder(y, x) + fdim(y, x)
        + floor(y) + ceil(y) + round(y) + rint(y) + trunc(y) + logb(y) + ldexp(x, ilogb(y)) + nextafter(x, y) + maxmag(x, y);
}
