// Barriers, in each place where they are legal. src/files/checks.rs describes the format.

//! test reduction
//! group 32
TEST {
    local int sums[32];
    int l = get_local_id(0);
    sums[l] = id;
    for (int reach = 16; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < reach) sums[l] += sums[l + reach];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(sums[0] == 32 * (id - l) + 496);
}

//! test global_memory
//! group 24
TEST {
    int first = id - get_local_id(0), next = first + (get_local_id(0) + 1) % 24;
    scratch[id] = 3 * id;
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(scratch[next] == 3 * next);
}

//! test in_a_called_function
//! group 12
int from_neighbour(local int *board, int value, int step) {
    barrier(CLK_LOCAL_MEM_FENCE);
    board[get_local_id(0)] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return board[(get_local_id(0) + step) % 12];
}
int twice_removed(local int *board, int value) { return from_neighbour(board, from_neighbour(board, value, 1), 2); }
TEST {
    local int board[12];
    int l = get_local_id(0), got = twice_removed(board, l) + 100 * from_neighbour(board, l, 5);
    CHECK(got == (l + 3) % 12 + 100 * ((l + 5) % 12));
}

//! test in_branches_chosen_by_the_group
//! group 8
TEST {
    local int board[8];
    int l = get_local_id(0), got = -1;
    board[l] = l;
    switch (get_group_id(0) % 3) {
    case 0:
        barrier(CLK_LOCAL_MEM_FENCE);
        got = board[7 - l];
        break;
    case 1:
        if (get_group_id(0) % 2) barrier(CLK_LOCAL_MEM_FENCE);
        barrier(CLK_LOCAL_MEM_FENCE);
        got = board[l ^ 1];
    }
    int kind = get_group_id(0) % 3;
    CHECK(got == (kind == 0 ? 7 - l : kind == 1 ? l ^ 1 : -1));
}

//! test in_nested_loops_with_exits
//! group 6
TEST {
    local int board[6];
    int l = get_local_id(0), value = l, turns = 0, group = get_group_id(0);
    for (int i = 0; i < group; i++) {
        if (i % 2) continue;
        for (int j = 0;; j++) {
            board[l] = value;
            barrier(CLK_LOCAL_MEM_FENCE);
            value = board[(l + 1) % 6];
            turns++;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (j == i) break;
        }
    }
    CHECK(turns == (group + 1) / 2 * ((group + 1) / 2) && value == (l + turns) % 6);
}

//! test loop_ended_through_local_memory
//! group 16
TEST {
    local int again;
    int left = id % 7 + get_group_id(0), rounds = 0;
    do {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) again = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (left-- > 0) again = 1;
        rounds++;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (again);
    CHECK(rounds == 7 + get_group_id(0));
}

//! test private_values_survive
//! group 48
TEST {
    local int board[48];
    int l = get_local_id(0), own[5], *chosen = own + id % 5;
    struct { float4 v; char c; } record = {(float4)id, (char)l};
    for (int i = 0; i < 5; i++) own[i] = id + i;
    bool odd = id & 1;
    board[l] = l;
    barrier(CLK_LOCAL_MEM_FENCE);
    *chosen += board[47 - l];
    barrier(CLK_LOCAL_MEM_FENCE);
    CHECK(own[id % 5] == id + id % 5 + 47 - l && record.v.z == id && record.c == l && odd == id % 2);
}

//! test in_a_group_of_one
//! group 1
TEST {
    local int cell;
    for (int i = 0; i <= id; i++) {
        cell = i;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    CHECK(cell == id);
}

//! test asynchronous_copies
//! needs 1.1
//! group 8
TEST {
    local int tile[20], column[5];
    global int *mine = scratch + 100 * get_group_id(0);
    int l = get_local_id(0);
    for (int i = l; i < 20; i += 8) mine[i] = i + 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    prefetch(mine, 20);
    event_t event = async_work_group_copy(tile, mine, 20, 0);
    event = async_work_group_strided_copy(column, mine, 5, 4, event);
    wait_group_events(1, &event);
    CHECK(tile[19 - l] == 20 - l && column[l % 5] == 4 * (l % 5) + 1);
    event = async_work_group_strided_copy(mine + 50, tile, 10, 3, 0);
    wait_group_events(1, &event);
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(mine[50 + 3 * l] == l + 1 && mine[51 + 3 * l] == 0);
}

//! test work_group_barrier
//! needs 3.0
//! options -cl-std=CL3.0
//! group 4
TEST {
    local int board[4];
    board[get_local_id(0)] = id;
    work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
    CHECK(board[get_local_id(0) ^ 3] == (id ^ 3));
}
