// NVRTC's cache of cubins, which the real driver keeps. Without one, every start would compile for seconds.
// What is not in the cache, and every function that is not here, goes to the real NVRTC.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

namespace {

struct Program {
    std::string source, cubin = {};
};

std::mutex mutex;
std::map<void*, Program> programs;

template <class... Arguments>
int real(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" {

int nvrtcCreateProgram(void** handle, const char* source, const char* name, int count, void* headers, void* names) {
    const std::lock_guard lock(mutex);
    const int status = real("nvrtcCreateProgram", handle, source, name, count, headers, names);
    programs[*handle] = {source};
    return status;
}

int nvrtcCompileProgram(void* handle, int count, const char** options) {
    const std::lock_guard lock(mutex);
    Program& program = programs.at(handle);
    std::string key = program.source;
    for (int k = 0; k < count; k++) key.append("\n").append(options[k]);
    const std::string path = getenv("MOCK_CUDA_BUILD") + ("/" + std::to_string(std::hash<std::string>()(key)));
    program.cubin = (std::ostringstream() << std::ifstream(path + ".cubin").rdbuf()).str();
    if (!program.cubin.empty()) return 0;

    if (const int status = real("nvrtcCompileProgram", handle, count, options)) return status;
    size_t size;
    real("nvrtcGetCUBINSize", handle, &size);
    program.cubin.resize(size);
    real("nvrtcGetCUBIN", handle, program.cubin.data());
    // Another process must never read half of the file.
    const std::string unfinished = path + "." + std::to_string(getpid());
    std::ofstream(unfinished) << program.cubin;
    rename(unfinished.c_str(), (path + ".cubin").c_str());
    return 0;
}

int nvrtcGetCUBINSize(void* handle, size_t* size) {
    const std::lock_guard lock(mutex);
    *size = programs.at(handle).cubin.size();
    return 0;
}

int nvrtcGetCUBIN(void* handle, char* cubin) {
    const std::lock_guard lock(mutex);
    programs.at(handle).cubin.copy(cubin, std::string::npos);
    return 0;
}

}  // extern "C"
