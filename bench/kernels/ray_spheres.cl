// A ray tracer with shadows and mirrors: structs, float3 geometry and divergent bounces.
//! global 512 384
//! in f32 96 0 1
//! out f32 196608
//! value i32 24
//! tolerance 1e-2 0.01
typedef struct { float3 origin, direction; } Ray;
typedef struct { float distance; int sphere; } Hit;

float4 sphere_at(constant float4 *spheres, int index) {
    return spheres[index] * (float4)(10, 7, 6, 0.7f) + (float4)(-5, -3.5f, 6, 0.4f);
}

Hit trace(Ray ray, constant float4 *spheres, int count) {
    Hit hit = {INFINITY, 0};
    for (int i = 0; i < count; i++) {
        float4 sphere = sphere_at(spheres, i);
        float3 to = sphere.xyz - ray.origin;
        float along = dot(to, ray.direction), gap = sphere.w * sphere.w - dot(to, to) + along * along;
        if (gap < 0) continue;
        float distance = along - sqrt(gap);
        if (distance > 1e-2f && distance < hit.distance) hit = (Hit){distance, i};
    }
    return hit;
}

kernel void run(constant float4 *spheres, global float *picture, int count) {
    int x = get_global_id(0), y = get_global_id(1);
    Ray ray = {(float3)0, normalize((float3)(x - 256, y - 192, 420))};
    float3 sun = normalize((float3)(1, -2, -1));
    float light = 0, weight = 1;
    for (int bounce = 0; bounce < 3; bounce++) {
        Hit hit = trace(ray, spheres, count);
        if (isinf(hit.distance)) {
            light += weight * (0.5f - 0.3f * ray.direction.y);
            break;
        }
        float3 point = ray.origin + hit.distance * ray.direction;
        float3 normal = normalize(point - sphere_at(spheres, hit.sphere).xyz);
        if (isinf(trace((Ray){point, sun}, spheres, count).distance))
            light += weight * 0.6f * fmax(dot(normal, sun), 0.0f);
        ray = (Ray){point, ray.direction - 2 * dot(ray.direction, normal) * normal};
        weight *= 0.4f;
    }
    picture[y * get_global_size(0) + x] = light;
}
