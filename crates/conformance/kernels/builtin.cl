// The built-in functions that do not work element by element. src/files/checks.rs describes the format.

//! test work_item_functions_beyond_the_dimensions
TEST {
    for (uint d = 1 + zero; d < 3; d++) {
        CHECK(get_global_id(d) == 0 && get_local_id(d) == 0 && get_group_id(d) == 0);
        CHECK(get_global_size(d) == 1 && get_local_size(d) == 1 && get_num_groups(d) == 1);
    }
    CHECK(get_work_dim() == 1 && get_group_id(0) * get_local_size(0) + get_local_id(0) == id);
}

//! test geometric
#define NEAR(got, wanted, error) (fabs((got) - (wanted)) <= (error) * fabs(wanted))
TEST {
    float s = id + 1;
    float4 a = (float4)(1, 2, 2, 4) * s, b = (float4)(0, 1, -3, 0);
    CHECK(dot(a, b) == -4 * s && dot(s, 2.0f) == 2 * s && all(cross(a, b) == (float4)(-8, 3, 1, 0) * s));
    CHECK(NEAR(length(a), 5 * s, 1e-6f) && NEAR(distance(a.xy, a.xy + (float2)(3, 4)), 5.0f, 1e-6f));
    CHECK(NEAR(normalize(a).w, 0.8f, 1e-6f) && all(normalize(a * zero) == 0));
    CHECK(NEAR(fast_length(a), 5 * s, 2e-3f) && NEAR(fast_normalize(a).x, 0.2f, 2e-3f) && NEAR(fast_distance(a, -a), 10 * s, 2e-3f));
    CHECK(NEAR(length(a * 1e30f), 5e30f * s, 1e-6f) && NEAR(length(a * 1e-30f), 5e-30f * s, 1e-6f));
    CHECK(NEAR(normalize(a * 1e30f).w, 0.8f, 1e-6f) && NEAR(normalize(a * 1e-30f).w, 0.8f, 1e-6f));
}

//! test interpolation
TEST {
    float t = id / 128.0f;
    CHECK(fabs(mix(2.0f, 6.0f, t) - (2 + 4 * t)) < 1e-3f && fabs(mix((float2)0, (float2)(1, 2), t).y - 2 * t) < 1e-3f);
    CHECK(fabs(smoothstep(0.0f, 1.0f, t) - t * t * (3 - 2 * t)) < 1e-5f);
    CHECK(all(smoothstep(1.0f, 2.0f, (float2)(t, 3)) == (float2)(0, 1)) && mad(t, 128.0f, 1.0f) == id + 1);
}

//! test magnitudes_and_gamma
//! needs 1.1
TEST {
    float x = id + 1;
    int sign;
    CHECK(maxmag(-2 * x, x) == -2 * x && minmag(-2 * x, x) == x && maxmag(-x, x) == x && minmag(-x, x) == -x);
    CHECK(isnan(nan((uint)id)) && fabs(lgamma(x + 1) - lgamma(x) - log(x)) < 1e-2f);
    CHECK(fabs(lgamma_r(-0.5f + zero, &sign) - 1.2655121f) < 1e-3f && sign == -1);
}

//! test native_functions
// Their accuracy is the implementation's own, so this asks only for a likeness.
#define LIKE(got, wanted) (fabs((got) - (wanted)) < 1e-2f * (1 + fabs(wanted)))
TEST {
    float x = 0.25f + id / 96.0f;
    CHECK(LIKE(native_sin(x), sin(x)) && LIKE(native_cos(x), cos(x)) && LIKE(native_tan(x), tan(x)));
    CHECK(LIKE(native_exp(x), exp(x)) && LIKE(native_exp2(x), exp2(x)) && LIKE(native_exp10(x), exp10(x)));
    CHECK(LIKE(native_log(x), log(x)) && LIKE(native_log2(x), log2(x)) && LIKE(native_log10(x), log10(x)));
    CHECK(LIKE(native_sqrt(x), sqrt(x)) && LIKE(native_rsqrt(x), rsqrt(x)) && LIKE(native_recip(x), 1 / x));
    CHECK(LIKE(native_divide(3.0f, x), 3 / x) && LIKE(native_powr(x, 2.5f), pow(x, 2.5f)));
}

//! test any_and_all
TEST {
    int4 bits = -(((int4)id >> (int4)(0, 1, 2, 3)) & 1);
    CHECK(any(bits) == (id % 16 != 0) && all(bits) == (id % 16 == 15));
    CHECK(!any((char2)(1, 127)) && all((long2)(LONG_MIN, -1)) && any(zero - 1) && !all((short)(1 + zero)));
}

//! test shuffles
//! needs 1.1
TEST {
    int4 a = (int4)(10, 11, 12, 13), b = a + 4;
    uint2 mask = (uint2)(id, id + 5);
    CHECK(all(shuffle(a, mask) == convert_int2(mask % 4) + 10) && all(shuffle2(a, b, mask) == convert_int2(mask % 8) + 10));
    CHECK(all(shuffle((uchar2)(1, 2), (uchar8)(0, 1, 1, 0, 2, 3, 255, 254)) == (uchar8)(1, 2, 2, 1, 1, 2, 2, 1)));
}

//! test vector_loads_and_stores
//! needs 1.1
constant short table[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
TEST {
    global int *mine = scratch + 40 * id + 1;
    int own[7] = {0};
    vstore16((int16)id, 1, mine);
    vstore3((int3)(1, 2, 3), 1, own);
    CHECK(mine[15] == 0 && mine[32] == 0 && all(vload8(2, mine) == id) && all(vload2(0, mine + 31) == (int2)(id, 0)));
    CHECK(all(vload4(0, own + 3) == (int4)(1, 2, 3, 0)) && vload3(id % 3, table).z == id % 3 * 3 + 3);
}

//! test halves
//! needs 1.1
TEST {
    global half *halves = (global half *)(scratch + 8 * id);
    float between = 1 + 0x1p-11f + zero;
    vstore_half(between, 0, halves);
    vstore_half_rtp(between, 1, halves);
    vstore_half_rtn(-between, 2, halves);
    vstore_half_rtz(1e6f + zero, 3, halves);
    vstore_half4((float4)(1e6f, 0x1p-24f, -0.0f, id), 1, halves);
    vstorea_half3((float3)(1, 2, 3), 2, halves);
    CHECK(all(vload_half4(0, halves) == (float4)(1, 1 + 0x1p-10f, -1 - 0x1p-10f, 65504)));
    CHECK(isinf(vload_half(4, halves)) && vload_half(5, halves) == 0x1p-24f && signbit(vload_half(6, halves)));
    CHECK(vload_half(7, halves) == id && vloada_half3(2, halves).z == 3 && vload_half(8, halves) == 1);
}

//! test integer_dot_products
//! needs __opencl_c_integer_dot_product_input_4x8bit
//! options -cl-std=CL3.0
TEST {
    uchar4 u = (uchar4)(255, 200, 3, id);
    char4 s = (char4)(-128, 127, -1, id);
    CHECK(dot(u, u) == 105034 + id * id && dot(s, s) == 32514 + id * id);
    CHECK(dot(u, s) == id * id - 7243 && dot(s, u) == id * id - 7243);
    CHECK(dot_acc_sat(u, u, 5u) == 105039 + id * id && dot_acc_sat(u, u, UINT_MAX - 9) == UINT_MAX);
    CHECK(dot_acc_sat(s, s, INT_MAX - 9) == INT_MAX && dot_acc_sat(u, s, INT_MIN) == INT_MIN + max(id * id - 7243, 0));
}

//! test packed_dot_products
//! needs __opencl_c_integer_dot_product_input_4x8bit_packed
//! options -cl-std=CL3.0
TEST {
    uint a = 0xff800200 + id, b = 0x01ff8003;
    CHECK(dot_4x8packed_uu_uint(a, b) == 33151 + 3 * id && dot_4x8packed_ss_int(a, b) == 3 * id - 129);
    CHECK(dot_4x8packed_us_int(a, b) == 3 * id - 129 && dot_4x8packed_su_int(a, b) == 3 * id - 32385);
    CHECK(dot_acc_sat_4x8packed_uu_uint(a, b, UINT_MAX - 9) == UINT_MAX && dot_acc_sat_4x8packed_us_int(a, b, 129) == 3 * id);
    CHECK(dot_acc_sat_4x8packed_su_int(a, b, INT_MIN + 9) == INT_MIN && dot_acc_sat_4x8packed_ss_int(a, a, INT_MAX) == INT_MAX);
}

//! test bit_fields_chosen_at_run_time
//! needs cl_khr_extended_bit_ops
TEST {
    uint offset = id % 29, count = id % 4, ones = (1u << count) - 1;
    CHECK(bitfield_insert(0u, UINT_MAX, offset, count) == ones << offset);
    CHECK(bitfield_extract_unsigned(0x9abcdef1, offset, count) == (0x9abcdef1 >> offset & ones));
    CHECK(bitfield_extract_signed(ones << offset, offset, count) == -(count > 0));
}

//! test work_group_votes
//! needs __opencl_c_work_group_collective_functions
//! options -cl-std=CL3.0
//! group 48
TEST {
    CHECK(work_group_all(2 + zero));
    CHECK(!work_group_all(get_local_id(0) != 47));
    CHECK(!work_group_any(id == 60 ? -5 : 0) == (id < 48));
    for (int from = 0; from < 48; from += 20) CHECK(work_group_broadcast(id, from) == id / 48 * 48 + from);
}
