// One pull iteration of PageRank over padded adjacency lists of varying length.
//! global 131072
//! in i32 131072 1 25
//! in i32 3145728 0 131072
//! in f32 131072 0 1
//! out f32 131072
//! value i32 131072
//! value i32 24
//! value f32 0.85
kernel void run(global const int *degree, global const int *neighbours, global const float *rank,
                global float *new_rank, int nodes, int max_degree, float damping) {
    int v = get_global_id(0);
    if (v >= nodes) return;
    int begin = v * max_degree, end = begin + degree[v];
    float sum = 0.0f;
    for (int e = begin; e < end; e++) {
        int u = neighbours[e];
        sum += rank[u] / (float)degree[u];
    }
    new_rank[v] = (1.0f - damping) / nodes + damping * sum;
}
