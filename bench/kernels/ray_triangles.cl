// The nearest hit of each camera ray among a list of triangles (Moller-Trumbore).
//! global 256 192
//! in f32 1152 -2 2
//! out f32 49152
//! value i32 96
//! tolerance 1e-3 0.002
typedef struct { float3 a, b, c; } Triangle;
typedef struct { float3 origin, dir; } Ray;

bool intersect(const Ray *ray, __global const Triangle *tri, float *t) {
    float3 e1 = tri->b - tri->a, e2 = tri->c - tri->a;
    float3 p = cross(ray->dir, e2);
    float det = dot(e1, p);
    if (fabs(det) < 1e-6f) return false;
    float inv = 1.0f / det;
    float3 s = ray->origin - tri->a;
    float u = dot(s, p) * inv;
    if (u < 0.0f || u > 1.0f) return false;
    float3 q = cross(s, e1);
    float v = dot(ray->dir, q) * inv;
    if (v < 0.0f || u + v > 1.0f) return false;
    *t = dot(e2, q) * inv;
    return *t > 1e-4f;
}

__kernel void run(__global const Triangle *tris, __global float *shade, int count) {
    int x = get_global_id(0), y = get_global_id(1);
    int w = get_global_size(0), h = get_global_size(1);
    Ray ray;
    ray.origin = (float3)(0.0f, 0.0f, -6.0f);
    ray.dir = normalize((float3)((x - 0.5f * w) / h, (y - 0.5f * h) / h, 1.2f));
    float nearest = INFINITY;
    int hit = -1;
    for (int i = 0; i < count; i++) {
        float t;
        if (intersect(&ray, &tris[i], &t) && t < nearest) {
            nearest = t;
            hit = i;
        }
    }
    float light = 0.0f;
    if (hit >= 0) {
        float3 n = normalize(cross(tris[hit].b - tris[hit].a, tris[hit].c - tris[hit].a));
        light = fabs(dot(n, ray.dir));
    }
    shade[y * w + x] = light;
}
