// The generic address space. src/files/checks.rs describes the format.
//! needs __opencl_c_generic_address_space
//! options -cl-std=CL3.0
//! group 32

//! test one_function_serves_every_space
int bump(int *cell, int by) { return *cell += by; }
TEST {
    local int shared[32];
    int own = id, l = get_local_id(0);
    shared[l] = 2 * id, scratch[id] = 3 * id;
    CHECK(bump(&own, 1) == id + 1 && bump(shared + l, 2) == 2 * id + 2 && bump(scratch + id, 3) == 3 * id + 3);
    CHECK(own == id + 1 && shared[l] == 2 * id + 2 && scratch[id] == 3 * id + 3);
}

//! test space_differs_between_work_items
TEST {
    local int shared[32];
    int own = 0, l = get_local_id(0), choice = id % 3;
    shared[l] = 0;
    int *cell = choice == 0 ? (int *)&own : choice == 1 ? (int *)(shared + l) : (int *)(scratch + id);
    *cell = 7;
    CHECK(own == 7 * (choice == 0) && shared[l] == 7 * (choice == 1) && scratch[id] == 7 * (choice == 2));
    // A device with one flat memory may also cast a pointer to the other spaces.
    CHECK(choice == 0 ? to_private(cell) == &own : choice == 1 ? to_local(cell) == shared + l : to_global(cell) == scratch + id);
}

//! test fences
TEST {
    local int shared;
    int *cell = id % 2 ? (int *)&shared : (int *)scratch;
    CHECK((get_fence(cell) & ~(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)) == 0);
}

//! test stored_in_arrays_and_structs
typedef struct { int *cell; int weight; } Term;
TEST {
    local int shared[32];
    int own = 1, l = get_local_id(0), sum = 0;
    shared[l] = 2, scratch[id] = 3;
    Term terms[3] = {{&own, 1}, {shared + l, 10}, {scratch + id, 100}};
    for (int i = 0; i < 3 + zero; i++) {
        Term *term = terms + (i + id) % 3;
        sum += term->weight * (*term->cell)++;
    }
    CHECK(sum == 321 && own == 2 && shared[l] == 3 && scratch[id] == 4);
}

//! test casts_and_comparisons
TEST {
    local int shared[32];
    int l = get_local_id(0), *none = 0, *first = shared, *mine = shared + l;
    *(local int *)mine = id;
    CHECK(shared[l] == id && mine - first == l && mine >= first && mine == shared + l && mine != (int *)scratch);
    CHECK(!none && !to_global(none) && !to_local(none) && *(int *)(uintptr_t)mine == id);
    CHECK(((uchar *)(void *)mine)[0] == id);
}

//! test survives_a_barrier
TEST {
    local int shared[32];
    int l = get_local_id(0), *row = get_group_id(0) % 2 ? (int *)shared : (int *)scratch + id - l;
    row[l] = id;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    CHECK(row[31 - l] == id - l + 31 - l);
}

//! test built_ins_take_them
TEST {
    float own[4], *place = id % 2 ? (float *)own : (float *)scratch + 4 * id;
    vstore4((float4)(1, 2, 3, id), 0, place);
    CHECK(fract(2.25f + zero, place + 1) == 0.25f && all(vload4(0, place) == (float4)(1, 2, 3, id)));
    CHECK(frexp(12.0f + zero, (int *)place) == 0.75f && as_int(place[0]) == 4);
}

//! test constant_memory_is_not_part_of_it
//! rejected
constant int one = 1;
TEST { const int *cell = &one; }

//! test needs_a_cast_to_a_named_space
//! rejected
TEST { int *cell = scratch; global int *named = cell; }
