/* Going through the builds of plugin.c. */
#include <dlfcn.h>

FRAME static int finds_caller(void *caller)
{
    void *frames[8];
    return backtrace(frames, 8) > 2 && frames[2] == caller;
}

/* Loads one of the two, checks a backtrace through it cold and warm, and says where it was. */
static uintptr_t visit_plugin(int which)
{
    void *library = dlopen(which % 2 ? "./small.so" : "./large.so", RTLD_LAZY);
    CHECK(library);
    int (*call_back)(int (*)(void *)) = dlsym(library, "call_back");
    CHECK(call_back(finds_caller) && call_back(finds_caller));
    dlclose(library);
    return (uintptr_t)call_back;
}
