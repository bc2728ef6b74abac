// Variables in global memory that belong to the program. src/files/checks.rs describes the format.
//! needs __opencl_c_program_scope_global_variables
//! options -cl-std=CL3.0

//! test initial_values
typedef struct { char tag; float4 place; long count; } Record;
int blank[96];
global short listed[5] = {3, -4};
static Record record = {'r', (float4)(1, 2, 3, 4), 1L << 40};
TEST {
    CHECK(blank[id] == 0 && listed[id % 5] == (id % 5 == 0 ? 3 : id % 5 == 1 ? -4 : 0));
    CHECK(record.tag == 'r' && record.place.z == 3 && record.count == 1L << 40 && (ulong)&record.place % 16 == 0);
}

//! test pointers_to_one_another
int cells[4] = {10, 20, 30, 40};
global int *ends[2] = {cells, &cells[3]};
TEST {
    CHECK(*ends[id % 2] == (id % 2 ? 40 : 10) && ends[1] - ends[0] == 3 && ends[1][-1] == 30);
}

//! test shared_by_work_items
//! group 32
int slots[96];
TEST {
    slots[id] = 2 * id;
    barrier(CLK_GLOBAL_MEM_FENCE);
    CHECK(slots[id ^ 31] == 2 * (id ^ 31));
}

//! test static_in_a_function
int ticket(void) {
    static int next = 100;
    return atomic_inc(&next);
}
TEST {
    int mine = ticket();
    CHECK(mine >= 100 && mine < 196 && atomic_inc(scratch + mine % 196) == 0);
}

//! test in_local_memory
//! rejected
local int shared;
TEST { shared = id; }
