// Edge strength of a grey picture: byte loads from nine places, narrow arithmetic and a saturating store.
//! global 1920 1080
//! in u8 2073600 0 256
//! out u8 2073600
//! value i32 1920
//! value i32 1080
kernel void run(global const uchar *grey, global uchar *edges, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    global const uchar *mid = grey + y * width + x, *up = mid - width, *down = mid + width;
    int across = up[1] + 2 * mid[1] + down[1] - up[-1] - 2 * mid[-1] - down[-1];
    int along = down[-1] + 2 * down[0] + down[1] - up[-1] - 2 * up[0] - up[1];
    edges[y * width + x] = convert_uchar_sat((abs(across) + abs(along)) >> 2);
}
