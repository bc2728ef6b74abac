// The edit distance from one query to many words: dynamic programming over a private row.
//! global 16384
//! in u8 32 97 101
//! in u8 655360 97 101
//! in u8 16384 20 41
//! out i32 16384
#define QUERY 32
#define LONGEST 40
kernel void run(constant uchar *query, global const uchar *words, global const uchar *lengths, global int *distances) {
    size_t word = get_global_id(0);
    int row[QUERY + 1];
    for (int j = 0; j <= QUERY; j++) row[j] = j;
    for (int i = 0; i < lengths[word]; i++) {
        uchar letter = words[word * LONGEST + i];
        int diagonal = row[0]++;
        for (int j = 1; j <= QUERY; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (letter != query[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    distances[word] = row[QUERY];
}
