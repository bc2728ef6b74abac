// Runs one kernel launch, and compares its outputs with the recorded ones. It needs only an OpenCL loader:
//
//     cc main.c -lOpenCL -o reproduce && ./reproduce [PART OF A PLATFORM'S NAME]
//
// Run it in this folder. It writes NAME.actual beside each NAME.expected, and exits with 0 if all are the same bit for
// bit, 1 if any differs, and 2 after an error.
#define CL_TARGET_OPENCL_VERSION 220
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int code;
static int differs;

#define CHECK(call) check((call), #call)

static void check(cl_int result, const char *call) {
    if (result == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with %d\n", call, result);
    exit(2);
}

static char *load(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    long length = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
    char *bytes = length < 0 ? NULL : calloc(length + 1, 1);
    if (!bytes || fseek(file, 0, SEEK_SET) || fread(bytes, 1, length, file) != (size_t)length) perror(path), exit(2);
    fclose(file);
    if (size) *size = length;
    return bytes;
}

static void start(const char *wanted) {
    cl_platform_id platforms[64];
    cl_uint count;
    char name[1024];
    CHECK(clGetPlatformIDs(64, platforms, &count));
    for (cl_uint i = 0; i < count && i < 64 && !device; i++) {
        CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (strstr(name, wanted)) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    }
    if (!device) fprintf(stderr, "no platform with a device has \"%s\" in its name\n", wanted), exit(2);
    printf("running on %s\n", name);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &code), check(code, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &code), check(code, "clCreateCommandQueue");
}

cl_program source(const char *path) {
    const char *text = load(path, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, &code);
    return check(code, "clCreateProgramWithSource"), program;
}

cl_program binary(const char *path) {
    size_t size;
    const unsigned char *bytes = (unsigned char *)load(path, &size);
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, &code);
    return check(code, "clCreateProgramWithBinary"), program;
}

cl_program module(const char *path) {
    size_t size;
    char *bytes = load(path, &size);
    cl_program program = clCreateProgramWithIL(context, bytes, size, &code);
    return check(code, "clCreateProgramWithIL"), program;
}

static void built(cl_program program, cl_int result) {
    static char log[1 << 20];
    if (result && program && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL))
        fprintf(stderr, "%s\n", log);
    check(result, "the build");
}

// Shared virtual memory: each allocation's address when it was recorded, and here.
enum { RECORDED, HERE };
static struct { size_t address[2], size; } *allocations;
static size_t allocation_count;

char *allocate(size_t recorded, size_t size) {
    char *start = clSVMAlloc(context, CL_MEM_READ_WRITE, size + 1, 0);
    allocations = realloc(allocations, (allocation_count + 1) * sizeof *allocations);
    check(start && allocations ? CL_SUCCESS : CL_OUT_OF_RESOURCES, "clSVMAlloc");
    allocations[allocation_count].address[RECORDED] = recorded;
    allocations[allocation_count].address[HERE] = (size_t)start;
    allocations[allocation_count++].size = size;
    return start;
}

// Changes every pointer among the bytes to the other kind of address.
void *moved(void *bytes, size_t size, int from) {
    for (size_t at = 0, word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (char *)bytes + at, sizeof word);
        for (size_t i = 0; i < allocation_count; i++) {
            size_t offset = word - allocations[i].address[from], other = allocations[i].address[!from] + offset;
            if (offset <= allocations[i].size) memcpy((char *)bytes + at, &other, sizeof other);
            if (offset < allocations[i].size) break;
        }
    }
    return bytes;
}

// `shared` is null, or the allocation to fill.
cl_mem buffer(const char *path, void *shared) {
    size_t size;
    char *bytes = load(path, &size);
    cl_mem memory = clCreateBuffer(context, shared ? CL_MEM_USE_HOST_PTR : 0, size, shared, &code);
    check(code, "clCreateBuffer");
    CHECK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, size, moved(bytes, size, RECORDED), 0, NULL, NULL));
    return memory;
}

cl_mem part(cl_mem whole, size_t start, size_t size) {
    cl_mem memory = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){start, size}, &code);
    return check(code, "clCreateSubBuffer"), memory;
}

cl_mem image(const char *path, cl_mem_flags flags, cl_image_format format, cl_uint kind, const size_t *extent) {
    cl_image_desc shape = {.image_type = kind, .image_width = extent[0], .image_height = extent[1]};
    shape.image_depth = extent[2];
    shape.image_array_size = extent[kind == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : 2];
    if (kind == CL_MEM_OBJECT_IMAGE1D_BUFFER) shape.buffer = buffer(path, NULL);
    void *pixels = shape.buffer ? NULL : load(path, NULL);
    cl_mem memory = clCreateImage(context, flags | (pixels ? CL_MEM_COPY_HOST_PTR : 0), &format, &shape, pixels, &code);
    return check(code, "clCreateImage"), memory;
}

// `extent` is null for a buffer.
void verify(cl_mem memory, const size_t *extent, const char *name, size_t element) {
    char path[256];
    size_t size, count = 0, first = 0;
    snprintf(path, sizeof path, "%s.expected", name);
    char *expected = load(path, &size), *actual = load(path, NULL);
    if (extent) CHECK(clEnqueueReadImage(queue, memory, CL_TRUE, (size_t[3]){0}, extent, 0, 0, actual, 0, NULL, NULL));
    else CHECK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, size, actual, 0, NULL, NULL));
    moved(actual, size, HERE);
    snprintf(path, sizeof path, "%s.actual", name);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(actual, 1, size, file) != size || fclose(file)) perror(path), exit(2);
    for (size_t at = 0; at < size; at += element)
        if (memcmp(expected + at, actual + at, size - at < element ? size - at : element) && !count++) first = at;
    if (count) printf("%s: %zu elements differ, the first at index %zu\n", name, count, first / element);
    else printf("%s: the same\n", name);
    differs |= count > 0;
}

int main(int argc, char **argv) {
    start(argc > 1 ? argv[1] : "");
