// launch: 64 16 256 256 256
// remarks count 1: :6: a gather of 'table', because its index comes from memory
// remarks count 1: :7: a scatter of 'out', because its index goes through 'xor'
kernel void run(global const int *table, global const int *keys, global int *out) {
    int i = get_global_id(0);
    int found = table[keys[i]];
    out[i ^ 1] = found;
}
