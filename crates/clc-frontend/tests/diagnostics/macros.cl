// options: -D WIDTH=wide
#define AT(array, index) array[index].value
#define FIRST(array) AT(array, 0)
#define JOIN(a, b) a ## b
#define BAD(x) #y
#if 1 +
#endif
#frobnicate
kernel void run(global int *out) {
    out[0] = FIRST(out);
    out[1] = WIDTH;
    out[2] = AT(out);
    out[3] = JOIN(1, ;);
}
#line 100 "generated.cl"
#error stop here
#include "absent.h"
