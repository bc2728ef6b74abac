// The Viterbi score of one observation sequence for each work-item, under a 12-state hidden Markov model.
//! global 4096
//! in u8 262144 0 20
//! in f32 144 -5 -0.1
//! in f32 240 -5 -0.1
//! out f32 4096
//! value i32 64
#define STATES 12
#define SYMBOLS 20
__kernel void run(__global const uchar *observed, __constant float *transition, __constant float *emission,
                  __global float *score, int length) {
    int id = get_global_id(0);
    __global const uchar *seq = observed + id * length;
    float prev[STATES], cur[STATES];
    for (int s = 0; s < STATES; s++) prev[s] = emission[s * SYMBOLS + seq[0]];
    for (int t = 1; t < length; t++) {
        int symbol = seq[t];
        for (int s = 0; s < STATES; s++) {
            float best = -FLT_MAX;
            for (int from = 0; from < STATES; from++)
                best = fmax(best, prev[from] + transition[from * STATES + s]);
            cur[s] = best + emission[s * SYMBOLS + symbol];
        }
        for (int s = 0; s < STATES; s++) prev[s] = cur[s];
    }
    float best = prev[0];
    for (int s = 1; s < STATES; s++) best = fmax(best, prev[s]);
    score[id] = best;
}
