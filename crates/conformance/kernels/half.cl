// The type half in the language. src/files/checks.rs describes the format.
//! needs cl_khr_fp16

//! test literals_and_limits
TEST {
    CHECK(sizeof(1.0h) == 2 && sizeof(half3) == 8 && sizeof(1.0h + 1) == 2 && sizeof(1.0h + 1.0f) == 4);
    CHECK(as_ushort(0.1h) == 0x2e66 && HALF_MAX == 65504 && HALF_EPSILON == 0x1p-10f && HALF_MANT_DIG == 11);
    CHECK(as_ushort((half)M_PI_H) == 0x4248 && (half)HALF_MIN == 0x1p-14f);
}

//! test assignments_round
TEST {
    half big = 2048 + zero;
    big += 1;
    CHECK(big == 2048);
    big = 2051.0f + zero;
    CHECK(big == 2052 && (int)big == 2052 && isinf((half)(65520.0f + zero)));
}

//! test in_every_kind_of_memory
//! group 32
typedef struct { char tag; half weight; half2 pair; } Record;
constant half steps[3] = {0.5h, 1.5h, -2.0h};
half twice(half x) { return x + x; }
TEST {
    local half shared[32];
    half own[3] = {1, 2, 3};
    global Record *record = (global Record *)scratch + id;
    own[id % 3] = twice(steps[id % 3]);
    shared[get_local_id(0)] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    *record = (Record){'r', shared[get_local_id(0) ^ 1], (half2)(own[id % 3], 4)};
    CHECK(sizeof(Record) == 8 && record->weight == (id ^ 1) && record->pair.x == 2 * (float)steps[id % 3]);
    CHECK(vload_half(3, (global half *)record) == 4);
}

//! test vectors
TEST {
    half4 v = (half4)(1, 2, 3, id) * 0.5h;
    CHECK(all(v.wzyx + v == (half4)(0.5f + 0.5f * id, 2.5f, 2.5f, 0.5f + 0.5f * id)));
    CHECK(dot(v.xyz, (half3)(2)) == 6 && all(shuffle(v, (ushort2)(2, 0)) == (half2)(1.5f, 0.5f)));
    CHECK(fabs(length((half2)(3, 4 + zero)) - 5) < 0.01f && as_uint(v.xy) == 0x3c003800);
}
