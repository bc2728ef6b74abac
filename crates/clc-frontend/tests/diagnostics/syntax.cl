kernel void missing(global int *out) {
    int a = 1
    out[0] = (a + 2;
    out[1] = a * ;
    for (int i = 0; i < ; i++) { out[i] = 0; }
    flaot b = 2;
    int list[] = {1, 2 3};
    a = 1 @ 2;
    out[2] = "text" * a;
}
struct pair { int a, b }
;
void parameters(real x, global vec *y) {}
void unclosed(int x) {
    if (x) {
        x++;
}
