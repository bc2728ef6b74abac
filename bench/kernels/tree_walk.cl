// Sends each sample down 24 decision trees: chains of dependent gathers.
//! global 65536
//! in f32 1048576 0 1
//! in u8 24576 0 16
//! in f32 24576 0 1
//! out f32 65536
//! value i32 24
kernel void run(global const float *samples, global const uchar *features, global const float *cuts,
                global float *scores, int trees) {
    global const float *sample = samples + get_global_id(0) * 16;
    float score = 0;
    for (int tree = 0; tree < trees; tree++) {
        int node = 1;
        while (node < 512) node = 2 * node + (sample[features[tree * 1024 + node]] > cuts[tree * 1024 + node]);
        score += cuts[tree * 1024 + node];
    }
    scores[get_global_id(0)] = score;
}
