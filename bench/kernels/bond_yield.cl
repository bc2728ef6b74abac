// The yield to maturity of coupon bonds by Newton's method, in double precision.
//! global 32768
//! in f64 32768 85 115
//! in f64 32768 1 8
//! in i32 32768 4 41
//! out f64 32768
//! tolerance 1e-8
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void run(__global const double *price, __global const double *coupon, __global const int *periods,
                  __global double *yield) {
    const int i = get_global_id(0);
    const double payment = coupon[i] / 2.0;
    const int n = periods[i];
    double y = coupon[i] / price[i];
    for (int iteration = 0; iteration < 30; iteration++) {
        double value = 0.0, slope = 0.0;
        for (int k = 1; k <= n; k++) {
            double t = 0.5 * k;
            double flow = (k == n ? payment + 100.0 : payment) * exp(-y * t);
            value += flow;
            slope -= t * flow;
        }
        double step = (value - price[i]) / slope;
        y -= step;
        if (fabs(step) < 1e-10) break;
    }
    yield[i] = y;
}
