// A padded 3x3 convolution layer of a neural network (NCHW) with bias and leaky ReLU.
//! global 56 56 32
//! in f32 75264 -1 1
//! in f32 6912 -0.2 0.2
//! in f32 32 -0.5 0.5
//! out f32 100352
//! value i32 24
//! value i32 56
//! value i32 56
//! value i32 3
__kernel void run(__global const float *input, __global const float *weights, __global const float *bias,
                  __global float *output, int channels, int height, int width, int ksize) {
    int ox = get_global_id(0), oy = get_global_id(1), oc = get_global_id(2);
    int pad = ksize / 2;
    float acc = bias[oc];
    for (int c = 0; c < channels; c++) {
        for (int ky = 0; ky < ksize; ky++) {
            for (int kx = 0; kx < ksize; kx++) {
                int iy = oy + ky - pad, ix = ox + kx - pad;
                if (iy >= 0 && iy < height && ix >= 0 && ix < width)
                    acc += input[(c * height + iy) * width + ix] * weights[((oc * channels + c) * ksize + ky) * ksize + kx];
            }
        }
    }
    output[(oc * height + oy) * width + ox] = acc > 0.0f ? acc : 0.1f * acc;
}
