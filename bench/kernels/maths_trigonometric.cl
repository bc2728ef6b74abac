// The circular and hyperbolic functions of float, and their inverses.
//! global 262144
//! in f32 262144 0.05 0.95
//! in f32 262144 1.1 9
//! out f32 262144
//! tolerance 1e-4
kernel void run(global const float *small, global const float *large, global float *sums) {
    float x = small[get_global_id(0)], y = large[get_global_id(0)];
    sums[get_global_id(0)] = sin(y) + cos(y) + tan(x) + sinpi(y) + cospi(y) + tanpi(x / 4) + asin(x) + acos(x)
        + atan(y) + atan2(x, y) + asinpi(x) + acospi(x) + atanpi(y) + atan2pi(y, x)
        + sinh(x) + cosh(x) + tanh(y) + asinh(y) + acosh(y) + atanh(x);
}
