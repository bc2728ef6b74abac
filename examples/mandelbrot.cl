// Counts the steps that each point of a 1024 x 768 picture takes to escape.
//! global 1024 768
//! out i32 786432
//! value i32 500
//! tolerance 0 0.01
kernel void run(global int *steps, int limit) {
    size_t x = get_global_id(0), y = get_global_id(1);
    float2 c = (float2)(x / 1024.0f * 3 - 2.1f, y / 768.0f * 2.3f - 1.15f), z = 0;
    int n = 0;
    for (; n < limit && dot(z, z) <= 4; n++)
        z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    steps[y * get_global_size(0) + x] = n;
}
