/* The driver that the wheel registers with PyOpenCL's loader. That loader adds it to those of OCL_ICD_VENDORS, so it
 * steps aside where `cranecl run` or `env` has chosen one, which would otherwise be listed twice. */

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *clGetExtensionFunctionAddress(const char *name) {
    const char *vendors = getenv("OCL_ICD_VENDORS");
    char chosen[PATH_MAX];
    if (vendors && snprintf(chosen, sizeof chosen, "%s/cranecl.icd", vendors) > 0 && access(chosen, F_OK) == 0) return 0;
    void *driver = dlopen("$ORIGIN/libcranecl.so", RTLD_NOW);
    void *(*find)(const char *) = driver ? dlsym(driver, "clGetExtensionFunctionAddress") : 0;
    return find ? find(name) : 0;
}
