#define IS(condition) _Static_assert(condition, #condition)
#define offsetof(type, member) ((size_t) & ((type *)0)->member)

struct plain { char c; float3 v; short s[3]; };
struct __attribute__((packed)) tight { char c; int i; };
typedef struct { char c; int i __attribute__((aligned(16))); } __attribute__((aligned(64))) wide;
#pragma pack(push, 2)
struct pragma { char c; long l; };
#pragma pack(pop)
typedef union { struct { float x, y; }; float2 v; struct { char pad; struct { int deep; }; }; } point;
struct flexible { int count; long items[]; };
IS(sizeof(struct plain) == 48 && offsetof(struct plain, s[1]) == 34 && sizeof(struct tight) == 5);
IS(sizeof(wide) == 64 && __builtin_offsetof(wide, i) == 16 && sizeof(struct pragma) == 10);
IS(sizeof(point) == 8 && offsetof(point, deep) == 4 && sizeof(struct flexible) == 8 && _Alignof(long16) == 128);

enum colour { RED, GREEN = RED + 5, BLUE, };
typedef enum __attribute__((packed)) { SMALL = -1 } small;
IS(BLUE == 6 && sizeof(enum colour) == 4 && sizeof(small) == 1);

constant int grid[][2] = {1, 2, {3}, [4][1] = 9, 10, [0] = {7}};
constant struct { point p; char name[4]; int2 v[2]; } thing = {.p.y = 2, .name = "abc", 5, {6}};
constant char greeting[] = "hi" "\n\101\u00e9";
constant int count = sizeof grid / sizeof *grid;
constant float *constant literal = (constant float[]){1, 2};
extern constant struct elsewhere opaque;
extern constant int later[];
constant int later[2] = {1};
const sampler_t nearest = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
IS(count == 6 && grid[0][0] == 7 && grid[0][1] == 0 && grid[1][0] == 3 && grid[4][1] == 9 && grid[5][0] == 10);
IS(thing.p.y == 2 && thing.name[2] == 'c' && thing.v[0].y == 5 && thing.v[1].y == 0 && sizeof greeting == 7);

typedef unsigned int uint;
typedef int T, *P, Pair[2];
typedef float quad __attribute__((ext_vector_type(4)));
extern point make(T), (other)(void);

static inline int shadows(int T, float half2) {
    { typedef char T; IS(sizeof(T) == 1); }
    for (typeof(T) P = 0; P * 2 < T; P++)
        if (P) break;
    P pointer = &T;
    enum { Pair };
    return T * *pointer + Pair + (T) - half2;
}

kernel void statements(global int *out, int n __attribute__((unused))) {
    const int size = 2 * 2;
    int private_array[size] = {0}, *last = &private_array[size - 1];
    constant quad weights = {1, 2};
    T T = make(n).deep ?: (point){.x = 1}.v.x;
    switch (n) {
    case 0 ... 3:
        do { case 4: continue; } while (--n);
        __attribute__((fallthrough));
    default:
    }
    if (n) { local int inner[4]; inner[n] = 1; } else if (T) goto P; else return;
P:  out[0] = ({ int twice = *last * 2; twice + weights.y; });
}
