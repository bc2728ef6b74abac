#define TYPE(expression, type) _Static_assert(__builtin_types_compatible_p(typeof(expression), type), #expression)
#define IS(condition) _Static_assert(condition, #condition)

TYPE(2147483647, int); TYPE(2147483648, long); TYPE(0x80000000, uint); TYPE(1ul, ulong); TYPE('a', int);
TYPE(1.0, double); TYPE(1e3f, float); TYPE(0x1p3h, half); TYPE(1 < 2, int); TYPE(sizeof 1, size_t);
IS(0x1.8p1f == 3 && .5 == 5e-1 && 0.1f != 0.1 && (half)2049 == 2048 && FLT_MAX < INFINITY && NAN != NAN);
IS(1 << 33 == 2 && -7 / 2 == -3 && -7 % 2 == -1 && (uchar)-1 == 255 && -1 > 0u && -1L < 0u && (int)2.9f == 2);
IS(as_uint(1.0f) == 0x3f800000 && ((int4)(1, (int2)(2, 3), 4) * 2).wzyx.hi.x == 4 && ((int2)true).y == -1);
IS(((int2)(1, 5) > 2).y == -1 && ((int2)(-1, 1) ? (int2)7 : (int2)9).y == 9 && vec_step(float3) == 4);

void operators(char c, ushort s, float f, float4 v, uchar16 b, double2 d, int3 w, global const int *p) {
    TYPE(c + s, int); TYPE(-c, int); TYPE(c << 1L, int); TYPE(c ? s : s, int); TYPE(f * 1L, float); TYPE(c++, char);
    TYPE(v * 2, float4); TYPE(v * 0.5, float4); TYPE(b + 1, uchar16); TYPE(b >> s, uchar16); TYPE(b == b, char16);
    TYPE(!d, long2); TYPE(v && f, int4); TYPE(v < 0 ? 1.0f : f, float4); TYPE(w.hi, int2); TYPE(b.sA0f, uchar3);
    TYPE(v.rgb, float3); TYPE(v[c], float); TYPE(p - p, ptrdiff_t); TYPE(c ? p : NULL, global const int *);
    TYPE((float4)(f).xy, float2); TYPE(1[p], int); TYPE(_Generic(f, int: c, default: s), ushort);
    v.lo.y = f; v.xz += 1; v[c] = 2; w.odd = w.even;
}

void builtins(char c, float f, float4 v, uint2 u, global float *p, local int *n, constant half *h, image2d_array_t i) {
    TYPE(abs(c), uchar); TYPE(min(c, c), char); TYPE(pow(f, 2), float); TYPE(clamp(v, 0, 1), float4);
    TYPE(pow(v, 2), float4); TYPE(isnan(v), int4); TYPE(upsample(u, u), ulong2); TYPE(dot(v, v), float);
    TYPE(shuffle(v, u), float2); TYPE(select(f, f, c > 0), float); TYPE(vload3(0, p), float3); TYPE(nan(u), float2);
    TYPE(convert_uchar4_sat_rte(v), uchar4); TYPE(vloada_half4(0, h), float4); TYPE(atomic_add(n, 1u), int);
    TYPE(frexp(f, n), float); TYPE(read_imagei(i, CLK_FILTER_NEAREST, v), int4); TYPE(get_image_dim(i), int2);
    event_t done = async_work_group_copy(n, (global int *)p, 4, 0);
    wait_group_events(1, &done);
    printf("%v4hlf %s %d%%\n", v, __func__, c);
}

__attribute__((overloadable)) char which(float x) { return 0; }
__attribute__((overloadable)) short which(int x) { return 0; }
__attribute__((overloadable)) long which(global const int *p) { return 0; }
__attribute__((overloadable)) bool sqrt(int2 x) { return sqrt(1.0f); }
TYPE(which(1.0f), char); TYPE(which((uchar)1), short); TYPE(which((global int *)0), long);
TYPE(sqrt((int2)1), bool); TYPE(sqrt(2.0), double);
