// Atomic functions. src/files/checks.rs describes the format.

//! test results_of_each_operation
//! needs 1.1
TEST {
    volatile global int *cell = scratch + id;
    CHECK(atomic_add(cell, 10) == 0 && atomic_sub(cell, 3) == 10 && atomic_inc(cell) == 7 && atomic_dec(cell) == 8);
    CHECK(atomic_min(cell, -2) == 7 && atomic_max(cell, 1) == -2 && atomic_or(cell, 6) == 1);
    CHECK(atomic_and(cell, 13) == 7 && atomic_xor(cell, 3) == 5 && atomic_xchg(cell, -1) == 6);
    CHECK(atomic_cmpxchg(cell, 0, 9) == -1 && atomic_min((volatile global uint *)cell, 4u) == UINT_MAX);
    CHECK(atomic_cmpxchg(cell, 4, 0) == 4 && atomic_xchg((volatile global float *)cell, 1.0f) == 0 && *cell == 0x3f800000);
}

//! test tickets_are_unique_across_groups
//! needs 1.1
TEST {
    for (int i = 0; i < 40; i++) {
        int ticket = atomic_inc(scratch);
        CHECK(ticket < 96 * 40 && atomic_xchg(scratch + 1 + ticket % (96 * 40), 1) == 0);
    }
}

//! test local_histogram
//! needs 1.1
//! group 48
TEST {
    local int bins[4], greatest;
    int l = get_local_id(0);
    if (l < 4) bins[l] = 0;
    if (l == 0) greatest = -1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l % 3) atomic_add(&bins[l % 4], 2);
    atomic_max(&greatest, l * 7 % 48);
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(bins[l % 4] == 16 && greatest == 47);
}

//! test extension_spellings
//! needs cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics
#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_global_int32_extended_atomics : enable
TEST {
    global int *cell = scratch + id;
    CHECK(atom_add(cell, 5) == 0 && atom_max(cell, 8) == 5 && atom_cmpxchg(cell, 8, 1) == 8 && atom_dec(cell) == 1);
}

//! test of_64_bits
//! needs cl_khr_int64_base_atomics
TEST {
    global long *cell = (global long *)scratch + id;
    CHECK(atom_add(cell, 0xffffffffL) == 0 && atom_inc(cell) == 0xffffffffL && atom_sub(cell, 1L << 40) == 1L << 32);
    CHECK(atom_cmpxchg(cell, (1L << 32) - (1L << 40), 5L) < 0 && atom_xchg(cell, 0L) == 5);
}

//! test of_c11
//! needs 3.0
//! options -cl-std=CL3.0
#define RELAXED memory_order_relaxed, memory_scope_work_group
TEST {
    global atomic_int *cell = (global atomic_int *)scratch + id;
    int expected = 1;
    atomic_store_explicit(cell, 4, RELAXED);
    CHECK(atomic_fetch_add_explicit(cell, 2, RELAXED) == 4 && atomic_fetch_min_explicit(cell, 5, RELAXED) == 6);
    CHECK(!atomic_compare_exchange_strong_explicit(cell, &expected, 9, memory_order_relaxed, RELAXED) && expected == 5);
    CHECK(atomic_compare_exchange_strong_explicit(cell, &expected, 9, memory_order_relaxed, RELAXED));
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
    CHECK(atomic_exchange_explicit(cell, 3, RELAXED) == 9 && atomic_load_explicit(cell, RELAXED) == 3);
}
