// The atomics of OpenCL C 3.0, and those on floats. src/files/checks.rs describes the format.
//! needs 3.0
//! options -cl-std=CL3.0
#define RELAXED memory_order_relaxed, memory_scope_work_group

#define EVERY_OPERATION(type, cell, top) { \
    type expected = 1; \
    atomic_init(cell, top); \
    CHECK(atomic_fetch_add_explicit(cell, (type)13, RELAXED) == top); \
    CHECK(atomic_fetch_sub_explicit(cell, (type)1, RELAXED) == top + 13); \
    CHECK(atomic_fetch_or_explicit(cell, (type)6, RELAXED) == top + 12); \
    CHECK(atomic_fetch_xor_explicit(cell, (type)3, RELAXED) == top + 14); \
    CHECK(atomic_fetch_max_explicit(cell, (type)20, RELAXED) == top + 13); \
    CHECK(atomic_fetch_and_explicit(cell, (type)7, RELAXED) == top + 13); \
    CHECK(atomic_fetch_min_explicit(cell, (type)-1, RELAXED) == 5); \
    while (!atomic_compare_exchange_weak_explicit(cell, &expected, top, memory_order_relaxed, RELAXED)) {} \
    CHECK(expected == min((type)5, (type)-1) && atomic_load_explicit(cell, RELAXED) == top); \
}

// The work-items of a group, which has 32, all update one cell.
#define FLOATS(type, cell, operation, operand, total) { \
    if (get_local_id(0) == 0) atomic_init(cell, (type)1); \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
    atomic_fetch_##operation##_explicit(cell, (type)(operand), RELAXED); \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
    CHECK(atomic_load_explicit(cell, RELAXED) == total); \
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); \
}
#define SUMS(type, cell) FLOATS(type, cell, add, id % 32 * 0.5f, 249) FLOATS(type, cell, sub, 0.25f, -7)
#define EXTREMES(type, cell) FLOATS(type, cell, min, 3.5f - id % 32, -27.5f) FLOATS(type, cell, max, id % 32 - 9, 22)
#define IN_BOTH_SPACES(checks, type) \
    local atomic_##type shared; \
    checks(type, &shared) checks(type, (global atomic_##type *)scratch + get_group_id(0))

//! test of_32_bits
//! group 32
TEST {
    local atomic_uint shared[32];
    EVERY_OPERATION(int, (global atomic_int *)scratch + id, (1 << 30))
    EVERY_OPERATION(uint, shared + get_local_id(0), (1u << 31))
}

//! test of_64_bits
//! needs cl_khr_int64_base_atomics cl_khr_int64_extended_atomics
//! group 32
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
TEST {
    local atomic_long shared[32];
    EVERY_OPERATION(ulong, (global atomic_ulong *)scratch + id, (1UL << 63))
    EVERY_OPERATION(long, shared + get_local_id(0), (1L << 40))
}

//! test defaults_order_the_whole_device
//! needs __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device
TEST {
    global atomic_int *cells = (global atomic_int *)scratch;
    // Of two work-items that each store and then load, at least one sees the other's store.
    atomic_store(cells + id, 1);
    if (!atomic_load(cells + 95 - id)) CHECK(atomic_exchange(cells + 100 + min(id, 95 - id), 1) == 0);
    int seen = atomic_load(cells + 200);
    while (!atomic_compare_exchange_strong(cells + 200, &seen, seen + 1)) {}
    CHECK(seen < 96 && atomic_fetch_add(cells + 300 + seen % 96, 1) == 0);
}

//! test release_and_acquire_hand_data_over
//! needs __opencl_c_atomic_order_acq_rel __opencl_c_atomic_scope_device
//! group 8
TEST {
    scratch[1 + id] = id;
    int before = atomic_fetch_add_explicit((global atomic_int *)scratch, 1, memory_order_acq_rel, memory_scope_device);
    CHECK(before < 96);
    if (before == 95)
        for (int other = 0; other < 96; other++) CHECK(scratch[1 + other] == other);
}

//! test flags
//! group 32
TEST {
    global atomic_flag *flag = (global atomic_flag *)scratch + get_group_id(0);
    local int winners;
    if (get_local_id(0) == 0) winners = 0;
    for (int round = 1; round < 3; round++) {
        if (get_local_id(0) == 0) atomic_flag_clear_explicit(flag, RELAXED);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (!atomic_flag_test_and_set_explicit(flag, RELAXED)) atomic_inc(&winners);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        CHECK(winners == round);
    }
}

//! test through_generic_pointers
//! needs __opencl_c_generic_address_space
//! group 32
TEST {
    local atomic_int shared[32];
    atomic_int *cell = id % 2 ? (atomic_int *)shared + get_local_id(0) : (atomic_int *)scratch + id;
    EVERY_OPERATION(int, cell, 64)
}

//! test floats_are_compared_by_their_bits
TEST {
    global atomic_float *cell = (global atomic_float *)scratch + id;
    float expected = -0.0f;
    CHECK(!atomic_compare_exchange_strong_explicit(cell, &expected, 1.5f, memory_order_relaxed, RELAXED));
    CHECK(atomic_compare_exchange_strong_explicit(cell, &expected, 1.5f, memory_order_relaxed, RELAXED));
    CHECK(as_int(expected) == 0 && atomic_exchange_explicit(cell, 2.0f, RELAXED) == 1.5f);
}

//! test float_sums
//! needs __opencl_c_ext_fp32_global_atomic_add __opencl_c_ext_fp32_local_atomic_add
//! group 32
TEST { IN_BOTH_SPACES(SUMS, float) }

//! test float_extremes
//! needs __opencl_c_ext_fp32_global_atomic_min_max __opencl_c_ext_fp32_local_atomic_min_max
//! group 32
TEST { IN_BOTH_SPACES(EXTREMES, float) }

//! test double_sums
//! needs __opencl_c_ext_fp64_global_atomic_add __opencl_c_ext_fp64_local_atomic_add cl_khr_int64_extended_atomics
//! group 32
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
TEST { IN_BOTH_SPACES(SUMS, double) }

//! test double_extremes
//! needs __opencl_c_ext_fp64_global_atomic_min_max __opencl_c_ext_fp64_local_atomic_min_max cl_khr_int64_extended_atomics
//! group 32
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
TEST { IN_BOTH_SPACES(EXTREMES, double) }
