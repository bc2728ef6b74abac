// Blends two pictures of half4 pixels with fma, and compresses their range.
//! global 524288
//! in f16 2097152 0 8
//! in f16 2097152 0 1
//! out f16 2097152
//! tolerance 0.003
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 real4;
#define LOAD(i, p) ((global const half4 *)(p))[i]
#define STORE(x, i, p) ((global half4 *)(p))[i] = (x)
#else  // Without the extension, halves can only be stored.
typedef float4 real4;
#define LOAD vload_half4
#define STORE vstore_half4
#endif

kernel void run(global const half *scene, global const half *overlay, global half *out) {
    size_t i = get_global_id(0);
    real4 under = LOAD(i, scene), over = LOAD(i, overlay), light = fma(over - under, over.wwww, under);
    STORE(light / (light + 1), i, out);
}
