struct point { float x, y; };
int twice(int value) { return 2 * value; }
kernel void run(global float4 *out, constant int *table, struct point p, int count) {
    const int limit = 4;
    limit = cuont;
    limit++;
    table[0] = 1;
    int4 whole = out[0];
    out[0].xx = 1;
    out[0].xq = p.z;
    out[1] = (float4)(1, 2, 3);
    whole = whole * p.x;
    local float4 *near = out;
    twice(1, 2);
    twice(p);
    count = min(count, 2u) + sqrt(p) + missing(1);
    if (out[0] > 0) return 1;
}
