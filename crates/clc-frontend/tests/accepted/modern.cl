// options: -cl-std=CL3.0 -cl-single-precision-constant
#if !__opencl_c_generic_address_space || __OPENCL_C_VERSION__ != 300
#error the feature macros are wrong
#endif
_Static_assert(sizeof 1.0 == 4, "constants are single");

int calls;
global int *where = &calls;
global atomic_uint total = ATOMIC_VAR_INIT(3);

float first(const float *any) { return to_global(any) ? *(global float *)any : get_fence(any); }

kernel void run(global float *data, local float *scratch, global atomic_float *sum, read_write image2d_depth_t depth) {
    static int once = 1;
    float own = first(data) + first(scratch);
    uint expected = once;
    atomic_compare_exchange_strong_explicit(&total, &expected, 1, memory_order_acq_rel, memory_order_relaxed);
    atomic_fetch_add_explicit(sum, first(&own), memory_order_seq_cst, memory_scope_device);
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    own = work_group_scan_inclusive_add(own) + sub_group_shuffle_xor(own, 1) + sub_group_clustered_reduce_max(own, 4);
    expected = sub_group_ballot(own > 0).x + dot((uchar4)1, (uchar4)2) + bitfield_extract_unsigned(ctz(once), 0, 4);
    write_imagef(depth, (int2)get_global_linear_id(), read_imagef(depth, (int2)0) + sin(1.0h));
}
