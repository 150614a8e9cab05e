// loader PLUG_IN...: loads all, calls each, closes all, and says which are still loaded.

#include <cstdio>
#include <vector>

#include <dlfcn.h>

int main(int argc, char** argv) {
    const std::vector<const char*> paths(argv + 1, argv + argc);
    std::vector<void*> handles;
    for (const char* path : paths) {
        handles.push_back(dlopen(path, RTLD_NOW | RTLD_LOCAL));
        if (handles.back() != nullptr) continue;
        std::puts(dlerror());
        return 1;
    }
    for (void* handle : handles)
        std::printf("%d ", reinterpret_cast<int (*)()>(dlsym(handle, "answer"))());
    for (void* handle : handles) dlclose(handle);
    for (const char* path : paths)
        std::printf("%s ", dlopen(path, RTLD_NOW | RTLD_NOLOAD) != nullptr ? "loaded" : "unloaded");
}
