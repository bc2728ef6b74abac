// Each kernel writes 32 words for each work-item, from random input. Nothing here is undefined or left to the compiler.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL(name, ...) kernel void name(global uint *rows, global const uint *in, ##__VA_ARGS__)
#define START const uint id = get_global_id(0), x = in[id], y = in[id + 64]; global uint *out = rows + 32 * id;

KERNEL(integers) {
    START
    int a = x, b = (short)y | 1;
    char c = x;
    ushort s = y;
    *out++ = a / b + ~a % b + x / (y | 1) + x % 7;
    *out++ = (a >> (y & 31)) ^ (x >> 3) ^ (x << (y & 15));
    *out++ = (c >> 2) + c / 3 + (s > 1000) + (c < -5) + (uchar)(c * s);
    *out++ = ((long)a * b >> 17) + mul_hi(x, y) + mul_hi(a, b);
    *out++ = add_sat(a, b) + (uint)sub_sat(c, (char)y) + hadd(x, y) + abs(a) + abs_diff(a, b);
    *out++ = clz(x >> 9) + ctz(y) + popcount(x) + rotate(x, y) + upsample(c, (uchar)y);
    *out++ = min(a, b) + max(x, y) + clamp(a, -99, 1000000) + mad_sat(a, b, 5);
    *out++ = convert_uchar_sat(b) + convert_short_sat(x) + convert_uint_sat(a);
}

KERNEL(floats) {
    START
    float f = (int)x * 1e-7f, g = as_float(y), whole;
    double d = y * 1e-5;
    int exponent;
    *out++ = as_uint(f * f - f / 3 + sqrt(fabs(f)));
    *out++ = as_uint(sin(f) + exp(f / 100) + pown(f, 2) + ldexp(f, 3) + native_cos(f));
    *out++ = (f < g) + 2 * !(f >= g) + 4 * isnan(g) + 8 * (f != g) + 16 * islessgreater(f, g) + 32 * signbit(f);
    *out++ = as_uint(fract(f, &whole) + frexp(f, &exponent));
    *out++ = as_uint(whole) + exponent;
    *out++ = convert_int_rtn(f) + convert_int_sat_rte(f * 1e8f) + as_uint(convert_float_rtz(x));
    *out++ = as_ulong(fma(d, d, log(d + 1))) >> 20;
    *out++ = as_ushort((half)f * (half)0.5 + (half)d);
    *out++ = as_uint(fmod(f, 7) + clamp(f, -1.0f, 9.0f) + mix(f, 2.0f, 0.25f));
    vstore_half2_rtp((float2)(f, -f), 0, (global half *)out++);
    *out = as_uint(vload_half(1, (global half *)out - 2));
}

KERNEL(vectors) {
    START
    uint4 v = vload4(id, in + 1), w = v.wzyx;
    uint3 three = ((global const uint3 *)in)[id];
    float4 f = convert_float4(v >> 12);
    w.s12 = three.zx;
    w[y & 3] = 9;
    vstore4(select(v, w, v > w) + shuffle2(v, w, v) + (v < 1u << 31 ? w : ~w), 0, out);
    vstore3(three * 3, 0, out + 4);
    out[7] = v[x & 3] + any(as_int4(v)) + 2 * all(as_char16(w) > (char16)-120);
    out[8] = as_uint(dot(f, f) + length(f.xy) + cross(f, f.yzwx).y);
    out[9] = as_uint(convert_uchar4(v) + as_uchar4(x)) + as_ulong(v.hi) % 1001;
}

typedef struct { char tag; long wide; float parts[3]; } record;
typedef struct __attribute__((packed)) { char tag; int value; } tight;
typedef struct node { const struct node *next; uint value; } node;

record doubled(record r, uint more) {
    r.wide = r.wide / 2 + more;
    r.parts[more % 3] = r.tag;
    return r;
}

KERNEL(records, record given) {
    START
    record own = {x, y, {1, 2, 3}}, other = doubled(own, x);
    uint zeros[40] = {0}, primes[5] = {2, 3, 5, 7, 11};
    node last = {0, x}, first = {&last, y};
    zeros[x % 40] = 1;
    primes[y % 5]++;
    given.tag ^= id;
    *out++ = own.wide + other.wide + (int)other.parts[y % 3] + given.tag + (given.wide >> 40);
    *out++ = zeros[y % 40] + primes[x % 5] + ((global const tight *)in)[id].value;
    for (const node *at = &first; at; at = at->next) *out++ = at->value;
    for (uint i = 0; i < (x & 15); i++) ((global uchar *)out)[i] = ((global const uchar *)in)[i + id];
}

KERNEL(control) {
    START
    uint a = x, b = y, n = x % 9;
    for (uint i = 0; i < n; i++) {
        uint old = a;
        a = b, b = old + i;
        if (a % 5 == 0) continue;
        for (uint j = i; j < 6 && a % 7; j++) a += j;
        if (b % 11 == 0) break;
    }
    switch (y % 200) {
    case 0 ... 40: a += 5;
    case 50 ... 90: a *= 3; break;
    case 150 ... 170: return;
    default: b ^= a;
    }
    // A loop with two ways in.
    if (x & 16) goto second;
first:
    a += b >> 3;
second:
    b += a * 3;
    if (n--) goto first;
    out[0] = a, out[1] = b;
}

constant short table[4] = {-1, 20, 300, -4000};
constant short *constant middle = &table[2];
global uint offset = 17;

uint where(uint *pointer) {
    return *pointer + (to_global(pointer) != 0) + 2 * (to_local(pointer) != 0) + 4 * (to_private(pointer) != 0);
}

KERNEL(spaces, local uint *given) {
    START
    local uint own[32];
    uint lane = get_local_id(0), mine = y;
    event_t copied = async_work_group_copy(given, in + 32 * get_group_id(0), 32, 0);
    wait_group_events(1, &copied);
    own[lane] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = own[31 - lane] + given[lane ^ 1] + table[x & 3] + middle[-(int)(y & 1)] + offset;
    out[1] = where(x & 1 ? (uint *)&mine : (uint *)own + lane) + where(out);
    out[2] = get_global_size(x % 3) + get_local_size(0) + get_num_groups(0) + get_work_dim() + get_local_linear_id();
}

KERNEL(atomics) {
    START
    global atomic_uint *own = (global atomic_uint *)out;
    uint expected = y & 1;
    atomic_add(rows + 31, x);
    atomic_min((global int *)rows + 30, x);
    atomic_max(rows + 29, x);
    atomic_inc(rows + 28);
    atom_xor((global ulong *)rows + 13, (ulong)x * y);
    out[1] = atomic_compare_exchange_strong(own, &expected, 7) + expected;
    out[2] = atomic_exchange(own, x);
    out[3] = atomic_fetch_sub_explicit(own, 3, memory_order_relaxed);
    atomic_store(own + 4, atomic_load(own));
}

KERNEL(groups) {
    START
    *out++ = work_group_reduce_min((int)x) + work_group_scan_exclusive_add(y);
    *out++ = work_group_broadcast(x, 5) + work_group_any(x % 50 == 0) + work_group_all(y > 9);
}

KERNEL(sub_groups) {
    START
    *out++ = sub_group_reduce_max((int)x) + sub_group_scan_inclusive_add(y) + sub_group_broadcast(x, 1);
    *out++ = get_sub_group_local_id() + get_sub_group_id() * get_sub_group_size() + get_num_sub_groups();
    *out++ = sub_group_shuffle_xor(x, 1) + sub_group_clustered_reduce_xor(y, 4) + get_sub_group_lt_mask().x;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    if (x & 1) {
        *out++ = sub_group_ballot_inclusive_scan(sub_group_ballot(y & 2)) + sub_group_elect();
        *out++ = sub_group_non_uniform_scan_exclusive_mul(y) + sub_group_non_uniform_all_equal(x & 1);
    }
}

constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;

float4 pixel(read_only image2d_t image, uint x) {
    return read_imagef(image, (int2)(x % 64, 3));
}

KERNEL(images, read_only image2d_t from, read_write image2d_array_t to) {
    START
    float4 colour = read_imagef(from, smooth, (float2)(x, y) * 1e-9f) * pixel(from, x);
    write_imagef(to, (int4)(id, 1, 0, 0), colour);
    vstore4(as_uint4(colour + read_imagef(to, (int4)(id, 1, 0, 0))), 0, out);
    out[4] = get_image_width(from) + 2 * get_image_height(to) + get_image_array_size(to);
    out[5] = get_image_channel_order(from) + 2 * get_image_channel_data_type(to);
    if (id == 5) printf("%s %d %hhd %v2hlf %g\n", "at", -(int)id, (char)-3, colour.xy, colour.z);
}
