// Moves particles with helpers that take any pointer, as C++ methods do: to private, local and global structures.
//! global 65536
//! group 64
//! options -cl-std=CL3.0
//! in f32 196608 -1 1
//! in f32 192 -4 4
//! out f32 196608
typedef struct { float x, y, z; } Point;

void add_scaled(Point *to, const Point *from, float by) {
    to->x += by * from->x, to->y += by * from->y, to->z += by * from->z;
}

void attract(Point *force, const Point *at, const Point *centre) {
    Point gap = *centre;
    add_scaled(&gap, at, -1);
    add_scaled(force, &gap, 1 / (gap.x * gap.x + gap.y * gap.y + gap.z * gap.z + 0.5f));
}

kernel void run(global const Point *places, global const Point *centres, global Point *moved) {
    local Point near[64];
    size_t i = get_global_id(0);
    near[get_local_id(0)] = centres[get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    Point force = {0};
    for (int centre = 0; centre < 64; centre++) attract(&force, places + i, near + centre);
    moved[i] = places[i];
    add_scaled(moved + i, &force, 0.01f);
}
