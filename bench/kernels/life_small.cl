// One generation of Life on a small torus of bytes: a short launch, with remainders by run-time values.
//! global 128 96
//! in u8 12288 0 2
//! out u8 12288
//! value i32 128
//! value i32 96
kernel void run(global const uchar *cells, global uchar *next, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy) alive += cells[(y + dy + height) % height * width + (x + dx + width) % width];
    next[y * width + x] = alive == 3 || (alive == 2 && cells[y * width + x]);
}
