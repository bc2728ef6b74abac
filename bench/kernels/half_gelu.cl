// A network's bias and GELU activation, on halves.
//! global 1024 1024
//! in f16 1048576 -3 3
//! in f16 1024 -1 1
//! out f16 1048576
//! tolerance 0.005
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void run(global const half *in, global const half *bias, global half *out) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    half x = in[i] + bias[get_global_id(0)];
    out[i] = 0.5h * x * (1.0h + tanh(0.7979h * (x + 0.044715h * x * x * x)));
}
