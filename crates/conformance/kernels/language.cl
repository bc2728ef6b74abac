// The language's types, expressions and statements. src/files/checks.rs describes the format.

//! test promotions
TEST {
    uchar byte = 200 + zero;
    char small = -3 + zero;
    CHECK(byte + byte == 400 && (uchar)(byte + byte) == 144);
    CHECK(~byte == -201 && small >> 1 == -2);
    CHECK(!(small < 1u) && small < 1L && (small + 0u) / 2 == 0x7ffffffe);
    CHECK(sizeof(byte + small) == 4 && sizeof(1u + 1L) == 8 && sizeof(1L + 1.0f) == 4);
    CHECK((bool)(256 + zero) == 1 && (bool)(0.25f + zero));
    byte += 100;
    small *= 1.5f;
    CHECK(byte == 44 && small == -4);
}

//! test literals
TEST {
    CHECK(010 == 8 && 0xfF == 255 && 'a' == 97 && '\n' == 10 && '\x41' == 65 && '\101' == 65);
    CHECK(sizeof(2147483648) == 8 && sizeof(0x80000000) == 4 && -1 < 2147483648 && !(-1 < 0x80000000));
    CHECK(0x1.8p1f == 3 && 1e2f == 100 && .5f == 0.5F && 18446744073709551615UL == ULONG_MAX);
    constant char *text = "ab" "c\0d";
    CHECK(text[id % 3] == 'a' + id % 3 && text[4] == 'd' && sizeof("ab" "c") == 4);
}

//! test precedence
TEST {
    int a = 2 + zero, b = 3, c = 4;
    CHECK(a + b * c << 1 == 28 && (a | b & c ^ 1) == 3 && -a * -b == 6 && a - b - c == -5);
    CHECK((a < b == b < c) && (a ? b : c ? 0 : 1) == 3 && (a, b) == 3 && !a + 1 == 1);
    a += b -= c = 1;
    CHECK(a == 4 && b == 2 && a++ == 4 && --a == 4 && -7 / a == -1 && -7 % a == -3);
}

//! test short_circuits
int count(int *calls, int value) { ++*calls; return value; }
TEST {
    int calls = 0, odd = id & 1;
    CHECK((count(&calls, odd) && count(&calls, 5)) == odd && calls == 1 + odd);
    calls = 0;
    CHECK((count(&calls, odd) || count(&calls, 0)) == odd && calls == 2 - odd);
    calls = 0;
    CHECK((odd ? count(&calls, 7) : 9) == 9 - 2 * odd && calls == odd);
    CHECK(sizeof(count(&calls, 0)) == 4 && calls == odd);
}

//! test divergent_loops
TEST {
    int sum = 0, steps = 0;
    for (int i = 0;; i++) {
        if (i == id) break;
        if (i % 2) continue;
        int j = 0;
        do sum++; while (++j <= i);
    }
    int evens = (id + 1) / 2;
    CHECK(sum == evens * evens);
    for (uint n = id + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    CHECK(id != 26 || steps == 111);
    CHECK(id != 0 || steps == 0);
}

//! test switch
int classify(int n) {
    int score = 0;
    switch (n) {
    case 0: score += 1;
    case 1: score += 10; break;
    default: score += 100;
    case 5: switch (n & 1) { case 1: return score + 7; }
            score += 1000; break;
    case 3: for (;;) { score++; break; }
    }
    return score;
}
TEST {
    const int expected[] = {11, 10, 1100, 1, 1100, 7, 1100, 107};
    CHECK(classify(id % 8) == expected[id % 8]);
}

//! test goto
TEST {
    int n = 0;
again:
    for (int i = 0; i < 10; i++)
        for (int j = 0; j < 10; j++) {
            if (++n > id) goto done;
            if (j == 3) goto again;
        }
    n = -1;
done:
    CHECK(n == id + 1);
}

//! test structs
typedef struct { char tag; float2 at; short parts[3]; } Inner;
typedef struct Outer { Inner inner[2]; long count; } Outer;
Outer moved(Outer outer, int by) { outer.inner[1].at.y += by; outer.count++; return outer; }
TEST {
    Outer a = {{{'a', (float2)(1, 2), {1, 2, 3}}, {'b'}}, 7}, b = moved(a, id), *p = id % 2 ? &a : &b;
    CHECK(a.inner[1].at.y == 0 && b.inner[1].at.y == id && b.inner[0].parts[id % 3] == id % 3 + 1);
    CHECK(p->count == 8 - id % 2 && moved(b, 1).count == 9);
    CHECK(sizeof(Inner) == 24 && sizeof(Outer) == 56 && (char *)&a.inner[0].at - (char *)&a == 8);
    global Outer *stored = (global Outer *)scratch + id;
    *stored = b;
    a = *stored;
    CHECK(a.inner[1].tag == 'b' && a.inner[1].at.y == id);
}

//! test unions
TEST {
    union { float real; uint bits; uchar bytes[4]; ushort2 halves; } u;
    u.real = 1.0f + zero;
    CHECK(u.bits == 0x3f800000 && sizeof u == 4);
    u.bits = 0;
    u.bytes[id % 4] = 0x80;
    CHECK(u.bits == 0x80u << 8 * (id % 4) && (id % 4 < 2 ? u.halves.y : u.halves.x) == 0);
}

//! test initialisers
typedef struct { int a, b[3]; struct { int c, d; } inner; } Record;
constant Record table[] = {[1] = {.inner.d = 4, .b = {[1] = 2, 3}}, {5, 6, 7, 8, 9}};
constant int grid[2][3] = {1, 2, 3, {4}};
TEST {
    int sparse[6] = {[4] = id, [1] = 1, 2};
    CHECK(sparse[0] == 0 && sparse[2] == 2 && sparse[4] == id && sparse[5] == 0);
    CHECK(sizeof table / sizeof *table == 3 && table[1 + zero].b[2] == 3 && table[1].inner.d == 4 && table[0].a == 0);
    CHECK(table[2 + zero].inner.c == 9 && grid[1][zero] == 4 && grid[1][2 + zero] == 0);
    CHECK(((Record){.a = id}).a == id && ((int[]){3, 4, 5})[id % 3] == 3 + id % 3);
}

//! test enums_and_typedefs
typedef enum { RED, GREEN = 5, BLUE, DARK = -BLUE } Colour;
typedef int Row[3], T;
TEST {
    Colour colour = (Colour)(BLUE + zero);
    Row rows[2] = {{1, 2, 3}, {4, 5, 6}};
    T value = 2;
    {
        int T = 3;
        value = T * value;
    }
    T *pointer = &value;
    CHECK(colour == 6 && DARK == -6 && sizeof rows == 24 && rows[1][id % 3] == 4 + id % 3 && *pointer == 6);
}

//! test pointers
void swap(int *a, int *b) { int held = *a; *a = *b; *b = held; }
TEST {
    int values[5] = {0, 1, 2, 3, 4}, *at = values + id % 5, **indirect = &at;
    swap(*indirect, &values[4]);
    CHECK(values[4] == id % 5 && *at == 4 && at - values == id % 5 && at <= &4[values]);
    global int *mine = scratch + 4 * id;
    *(global int *)((uintptr_t)mine + 4) = 0x01020304;
    CHECK(mine[1] == 0x01020304 && ((global uchar *)mine)[5] == 3 && mine != 0);
    global int *either = id % 2 ? mine : mine + 1;
    CHECK(*either == (id % 2 ? 0 : 0x01020304));
}

//! test private_arrays
TEST {
    int squares[200], counts[4][4] = {{0}};
    for (int i = 0; i < 200; i++) squares[i] = i * i + id;
    for (int i = 0; i <= id; i++) counts[i % 4][id % 4]++;
    CHECK(squares[2 * id] == 4 * id * id + id && counts[0][id % 4] == id / 4 + 1 && counts[3][(id + 1) % 4] == 0);
}

//! test swizzles
TEST {
    int8 v = (int8)(0, 1, 2, 3, 4, 5, 6, 7) + id;
    CHECK(all(v.even == (int4)(0, 2, 4, 6) + id) && all(v.hi.odd == (int2)(5, 7) + id) && v.s7 == v.hi.w);
    v.s70 = v.s07;
    v.lo.yz += 10;
    CHECK(all(v - id == (int8)(7, 11, 12, 3, 4, 5, 6, 0)));
    float16 wide = (float16)((float8)1, (float4)2, 3, (float2)4, 5);
    CHECK(wide.sB == 2 && wide.sc == 3 && wide.sF == 5 && wide.s0f.y == 5);
}

//! test vectors_of_three
//! needs 1.1
TEST {
    float3 v = (float3)(1, (float2)(2, id));
    CHECK(sizeof v == 16 && vec_step(v) == 4 && vec_step(int8) == 8 && vec_step(char) == 1);
    CHECK(all(v.zyx * 2 == (float3)(2 * id, 4, 2)) && v.hi.x == id);
    CHECK(as_float4(v).z == id);
}

//! test vector_operators
TEST {
    int4 v = (int4)(-1, 0, 1, 2) + zero;
    CHECK(all((v > 0) == (int4)(0, 0, -1, -1)) && all(!v == (int4)(0, -1, 0, 0)));
    CHECK(all((v && v.wzyx) == (int4)(-1, 0, 0, -1)));
    CHECK(all((v ? (int4)1 : (int4)2) == (int4)(1, 2, 2, 2)));
    uchar2 bytes = (uchar2)(255, 1);
    bytes++;
    CHECK(all(bytes == (uchar2)(0, 2)) && all(bytes << (uchar2)9 == (uchar2)(0, 4)) && sizeof(bytes == bytes) == 2);
    CHECK(as_int(1.0f + zero) == 0x3f800000 && as_uchar4(0x01020304 + zero).x == 4);
}

//! test attributes
typedef struct __attribute__((packed)) { char a; int b; short c; } Packed;
typedef struct { char a; int b __attribute__((aligned(32))); } Spaced;
TEST {
    global Packed *packed = (global Packed *)scratch + 4 * id + 1;
    packed->b = 1000 * id;
    int aligned[2] __attribute__((aligned(64))) = {id, 1};
    CHECK(sizeof(Packed) == 7 && sizeof(Spaced) == 64 && packed->b == 1000 * id);
    CHECK((uintptr_t)aligned % 64 == 0 && aligned[zero] == id);
}

//! test functions
//! needs 1.2
static int later(int);
inline int twice(int n);
extern int twice(int n);
inline int twice(int n) { return 2 * n; }
static void fill(int values[], int count) { while (count--) values[count] = later(count); }
static int later(int n) { if (n == 2) return -1; return twice(n); }
kernel void inner(global int *to, int value) { *to = value; }
TEST {
    int values[4];
    fill(values, 4);
    inner(scratch + id, values[id % 4]);
    CHECK(scratch[id] == (id % 4 == 2 ? -1 : id % 4 * 2));
}

//! test doubles
//! needs cl_khr_fp64
TEST {
    double third = (1.0 + zero) / 3;
    CHECK(sizeof(1.0) == 8 && third != (float)third && third * 3 == 1 && (long)(1e18 + zero) == 1000000000000000000);
    CHECK(all((double2)(third, id) > (double2)(0.3, -1)) && sizeof((double2)0 > 0) == 16 && DBL_EPSILON == 0x1p-52);
}

//! test contraction_can_be_turned_off
#pragma OPENCL FP_CONTRACT OFF
TEST {
    float a = 1 + 0x1p-12f + zero;
    CHECK(a * a - (1 + 0x1p-11f) == 0);
}

//! test opencl_c_3
//! needs 3.0
//! options -cl-std=CL3.0
TEST {
    CHECK(__OPENCL_C_VERSION__ == 300 && get_global_linear_id() == id && get_local_linear_id() == get_local_id(0));
    CHECK(ctz(8 << id % 4) == 3 + id % 4 && ctz((uchar)zero) == 8 && get_enqueued_local_size(0) >= get_local_size(0));
    CHECK(((int4)(1, 2, 3, id)).a == id);
}
