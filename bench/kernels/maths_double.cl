// The common maths functions of double.
//! global 131072
//! in f64 131072 0.05 0.95
//! in f64 131072 1.1 9
//! out f64 131072
//! tolerance 1e-12
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void run(global const double *small, global const double *large, global double *sums) {
    double x = small[get_global_id(0)], y = large[get_global_id(0)];
    sums[get_global_id(0)] = exp(x) + log(y) + pow(y, x) + sqrt(y) + cbrt(y) + sin(y) + cos(y) + tan(x)
        + atan2(x, y) + acos(x) + tanh(y) + erf(x);
}
