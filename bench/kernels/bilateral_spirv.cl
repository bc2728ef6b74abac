// An edge-preserving blur, given to the driver as SPIR-V. After a change to this text, make the module again:
//   clang-15 -target spir64 -O0 -Xclang -no-opaque-pointers -c -emit-llvm bilateral_spirv.cl -o - |
//       llvm-spirv-15 --spirv-max-version=1.2 - -o bilateral_spirv.spv
//! module bilateral_spirv.spv
//! global 1024 512
//! group 64 4
//! in f32 524288 0 1
//! out f32 524288
//! value i32 1024
//! value i32 512
//! value i32 2
//! value f32 0.2
//! value f32 12.5
kernel void run(global const float *in, global float *out, int width, int height, int radius, float near, float alike) {
    int x = get_global_id(0), y = get_global_id(1);
    float centre = in[y * width + x], sum = 0, total = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            float value = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
            float weight = exp(-near * (dx * dx + dy * dy) - alike * (value - centre) * (value - centre));
            sum += weight * value;
            total += weight;
        }
    out[y * width + x] = sum / total;
}
