int everywhere = 1;
constant int unset;
struct bits { int low : 4; float same, same; };
kernel int result(void) {}
kernel void parameters(int *p, size_t n, bool flag) {}
void helper(int n) {
    local int shared[4];
    float variable[n];
    int n;
    void (*callback)(void);
    constant int fixed = n;
    switch (n) { case 1: case 2 - 1: continue; }
    goto nowhere;
}
float helper(int n);
int odd(int n);
int even(int n) { return !n || odd(n - 1); }
int odd(int n) { return n && even(n - 1); }
