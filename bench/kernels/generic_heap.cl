// The eight greatest of 128 values, by one heap routine on a private array, and a merge into global memory.
//! global 16384
//! options -cl-std=CL3.0
//! in f32 2097152 0 1
//! out f32 131072
void replace_least(float *heap, int count, float value) {
    int at = 0;
    for (int child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && heap[child + 1] < heap[child]) child++;
        if (heap[child] >= value) break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

void offer(float *heap, int count, const float *values, int total, int step) {
    for (int i = 0; i < total; i++)
        if (values[i * step] > heap[0]) replace_least(heap, count, values[i * step]);
}

kernel void run(global const float *in, global float *greatest) {
    size_t i = get_global_id(0);
    float own[8] = {0};
    offer(own, 8, in + i, 128, get_global_size(0));
    vstore8((float8)0, i, greatest);
    offer(greatest + 8 * i, 8, own, 8, 1);
}
