// Votes, ballots and barriers of sub-groups. src/files/checks.rs describes the format.
//! needs __opencl_c_subgroups
//! options -cl-std=CL3.0
//! group 48
#define lane get_sub_group_local_id()
#define size get_sub_group_size()

// A ballot of the lanes, called `n`, for which a condition holds.
#define LANES(name, condition) \
    uint words_##name[4] = {0}; \
    for (uint n = 0; n < size; n++) words_##name[n / 32] |= (uint)(condition) << n % 32; \
    uint4 name = vload4(0, words_##name)

//! test ids
TEST {
    CHECK(lane < size && size <= get_max_sub_group_size() && get_sub_group_id() < get_num_sub_groups());
    CHECK(get_enqueued_num_sub_groups() == get_num_sub_groups() && sub_group_reduce_max(lane) == size - 1);
}

//! test any_and_all
TEST {
    CHECK(sub_group_all(2 + zero) && !sub_group_all(lane != size - 1) && sub_group_any(lane == size - 1 ? -5 : 0));
    CHECK(!sub_group_any(zero));
}

//! test barrier_orders_local_memory
TEST {
    local int shared[48];
    local int *ours = shared + sub_group_broadcast((uint)get_local_id(0), 0);
    ours[lane] = lane;
    for (int round = 1; round < 4; round++) {
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        int next = ours[(lane + 1) % size];
        sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group);
        ours[lane] = next;
        CHECK(next == (lane + round) % size);
    }
}

//! test each_takes_its_own_path
TEST {
    uint total = 0, rounds = get_sub_group_id() + 1;
    for (uint i = 0; i < rounds; i++) total += rounds % 2 ? sub_group_reduce_add(1u) : sub_group_broadcast(size, 0);
    CHECK(total == rounds * size);
}

//! test with_work_group_barriers
int total_of(int x) { return sub_group_reduce_add(x); }
TEST {
    local int partial[48];
    int ours = total_of(get_local_id(0)), sum = 0;
    if (lane == 0) partial[get_sub_group_id()] = ours;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = lane; i < get_num_sub_groups(); i += size) sum += partial[i];
    CHECK(total_of(sum) == 47 * 24);
}

//! test vectors_are_broadcast
//! needs cl_khr_subgroup_extended_types
TEST {
    uint last = size - 1;
    CHECK(all(sub_group_broadcast((float3)(lane, 1, -2.5f), last) == (float3)(last, 1, -2.5f)));
    CHECK(all(sub_group_broadcast((uchar16)(lane), last) == (uchar16)(last)));
    CHECK(all(sub_group_broadcast((long2)((long)lane << 40, 3), last) == (long2)((long)last << 40, 3)));
}

//! test votes_count_only_who_is_there
//! needs cl_khr_subgroup_non_uniform_vote
TEST {
    if (lane % 2) {
        CHECK(!sub_group_elect() == (lane != 1));
        CHECK(sub_group_non_uniform_all(lane % 2 + zero) && !sub_group_non_uniform_any(lane % 2 == zero));
        CHECK(sub_group_non_uniform_all_equal(lane % 2 * 1.5f) && !sub_group_non_uniform_all_equal(lane) == (size > 3));
    } else {
        CHECK(!sub_group_elect() == (lane != 0));
        CHECK(sub_group_non_uniform_any(lane == 0) && !sub_group_non_uniform_all(lane != 0));
    }
}

//! test lanes_leave_a_loop_one_by_one
//! needs cl_khr_subgroup_non_uniform_arithmetic
TEST {
    for (uint round = 0; round <= lane; round++) CHECK(sub_group_non_uniform_reduce_add(1u) == size - round);
}

//! test logical_arithmetic
//! needs cl_khr_subgroup_non_uniform_arithmetic
TEST {
    CHECK(sub_group_non_uniform_reduce_logical_and(1 << lane % 8) && !sub_group_non_uniform_reduce_logical_or(zero));
    CHECK(!sub_group_non_uniform_scan_inclusive_logical_xor(lane + 1) == lane % 2);
    CHECK(!sub_group_non_uniform_scan_exclusive_logical_or(lane == 1) == (lane < 2));
    CHECK(!sub_group_non_uniform_scan_exclusive_logical_and(zero) == (lane > 0));
}

//! test ballots
//! needs cl_khr_subgroup_ballot
TEST {
    LANES(thirds, n % 3 == 0);
    LANES(sixths, n % 6 == 0);
    uint4 ballot = sub_group_ballot(lane % 3 == 0);
    CHECK(all(ballot == thirds) && !sub_group_inverse_ballot(ballot) == (lane % 3 != 0));
    CHECK(!sub_group_ballot_bit_extract(ballot, size - 1) == ((size - 1) % 3 != 0));
    CHECK(sub_group_ballot_bit_count(ballot) == (size + 2) / 3);
    CHECK(sub_group_ballot_inclusive_scan(ballot) == lane / 3 + 1 && sub_group_ballot_exclusive_scan(ballot) == (lane + 2) / 3);
    CHECK(sub_group_ballot_find_lsb(ballot) == 0 && sub_group_ballot_find_msb(ballot) == (size - 1) / 3 * 3);
    if (lane % 2 == 0) CHECK(all(sub_group_ballot(lane % 3 == 0) == sixths));
}

//! test masks
//! needs cl_khr_subgroup_ballot
TEST {
    LANES(present, 1);
    LANES(below, n < lane);
    LANES(own, n == lane);
    CHECK(all(get_sub_group_eq_mask() == own) && all(get_sub_group_lt_mask() == below));
    CHECK(all(get_sub_group_le_mask() == (below | own)) && all((get_sub_group_ge_mask() & present) == (present & ~below)));
    CHECK(all((get_sub_group_gt_mask() & present) == (present & ~below & ~own)));
}
