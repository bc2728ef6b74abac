// Stereo block matching of two grey byte images by the sum of absolute differences.
//! global 320 240
//! in u8 76800 0 256
//! in u8 76800 0 256
//! out u8 76800
//! value i32 320
//! value i32 240
//! value i32 16
#define HALF 2
__kernel void run(__global const uchar *left, __global const uchar *right, __global uchar *disparity,
                  int width, int height, int max_disparity) {
    const int x = get_global_id(0), y = get_global_id(1);
    uint best = UINT_MAX;
    int best_d = 0;
    for (int d = 0; d < max_disparity; d++) {
        uint sad = 0;
        for (int dy = -HALF; dy <= HALF; dy++) {
            int row = clamp(y + dy, 0, height - 1) * width;
            for (int dx = -HALF; dx <= HALF; dx++) {
                int xl = clamp(x + dx, 0, width - 1);
                int xr = max(xl - d, 0);
                sad += abs_diff(left[row + xl], right[row + xr]);
            }
        }
        if (sad < best) { best = sad; best_d = d; }
    }
    disparity[y * width + x] = (uchar)(best_d * 255 / (max_disparity - 1));
}
