// Blends two pictures of half4 pixels with fma, and compresses their range.
//! global 524288
//! in f16 2097152 0 8
//! in f16 2097152 0 1
//! out f16 2097152
//! tolerance 0.003
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void run(global const half4 *scene, global const half4 *overlay, global half4 *out) {
    size_t i = get_global_id(0);
    half4 over = overlay[i], light = fma(over - scene[i], (half4)over.w, scene[i]);
    out[i] = light / (light + 1.0h);
}
