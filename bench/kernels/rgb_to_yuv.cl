// Packed RGB to planar luma and half-size chroma: three-byte pixels and fixed-point sums.
//! global 960 540
//! in u8 6220800 0 256
//! out u8 2073600
//! out u8 1036800
//! value i32 1920
kernel void run(global const uchar *rgb, global uchar *luma, global uchar2 *chroma, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    int3 sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        int at = (2 * y + corner / 2) * width + 2 * x + corner % 2;
        int3 pixel = convert_int3(vload3(at, rgb));
        luma[at] = (66 * pixel.x + 129 * pixel.y + 25 * pixel.z + 4224) >> 8;
        sum += pixel;
    }
    int2 uv = (int2)(-38 * sum.x - 74 * sum.y + 112 * sum.z, 112 * sum.x - 94 * sum.y - 18 * sum.z);
    chroma[y * (width / 2) + x] = convert_uchar2_sat((uv >> 10) + 128);
}
