/* What `cranecl run` offers as libOpenCL.so.1 on a machine without one. It depends on libcranecl.so, where the dynamic
 * linker finds OpenCL's functions. It adds what a program that was linked with a real loader also needs to start: the
 * symbol versions, and the extension functions that loaders export. */

enum { CL_INVALID_OPERATION = -59 };

#define CALL(name) int name(void) { return CL_INVALID_OPERATION; }
#define CONSTRUCTOR(name, ...) \
    void *name(void *context, __VA_ARGS__, int *error) { \
        if (error) *error = CL_INVALID_OPERATION; \
        return 0; \
    }

CALL(clCreateSubDevicesEXT)
CALL(clEnqueueAcquireEGLObjectsKHR)
CALL(clEnqueueReleaseEGLObjectsKHR)
CALL(clGetKernelSubGroupInfoKHR)
CALL(clReleaseDeviceEXT)
CALL(clRetainDeviceEXT)
CONSTRUCTOR(clCreateEventFromEGLSyncKHR, void *sync, void *display)
CONSTRUCTOR(clCreateEventFromGLsyncKHR, void *sync)
CONSTRUCTOR(clCreateFromEGLImageKHR, void *display, void *image, long flags, void *properties)
