// Runs kernels.cu on the CPU. A block of one thread is a plain loop, and is how the CPU trains. A larger block runs
// its threads as coroutines that meet at each barrier, so that tests can launch a kernel exactly as a GPU would.
#include <ucontext.h>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace {

struct Index {
    unsigned x;
};
thread_local Index threadIdx, blockIdx, blockDim, gridDim;

struct Coroutine {
    ucontext_t context;
    bool done;
    char stack[64 << 10];
};
thread_local ucontext_t scheduler;
thread_local Coroutine* running;
thread_local const std::function<void()>* body;

inline void __syncthreads() {
    if (blockDim.x > 1) swapcontext(&running->context, &scheduler);
}

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }

#define __shared__ static thread_local
#define INLINE inline __attribute__((always_inline))
// GCC makes one vector operation of a short loop only if it has not unrolled that into branches first.
#define AS_VECTOR _Pragma("GCC unroll 1")
#if defined(__x86_64__)
#define KERNEL __attribute__((target_clones("avx512f", "avx2", "default"))) void
#else
#define KERNEL void
#endif

namespace bf16 {
#define BF16 1
#include "kernels.cu"
#undef BF16
}  // namespace bf16

namespace float32 {
#define BF16 0
#include "kernels.cu"
}  // namespace float32

void prepare(Coroutine& thread) {
    thread.done = false;
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack, 0, sizeof thread.stack};
    thread.context.uc_link = &scheduler;
    makecontext(&thread.context, [] { (*body)(), running->done = true; }, 0);
}

// False if only some of the threads reached a barrier, which would hang a GPU.
bool run_as_coroutines(const std::function<void()>& kernel) {
    static thread_local std::unique_ptr<Coroutine[]> threads(new Coroutine[bf16::THREADS]);
    body = &kernel;
    for (unsigned i = 0; i < blockDim.x; i++) prepare(threads[i]);
    for (;;) {
        unsigned finished = 0;
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
            running = &threads[threadIdx.x];
            swapcontext(&scheduler, &running->context);
            finished += running->done;
        }
        if (finished > 0) return finished == blockDim.x;
    }
}

struct Arguments {
    void* const* values;
    const size_t* sizes;
    size_t count;
    // The block after the last one to run.
    unsigned end;
};

template <class T>
T read(const void* value) {
    T typed;
    std::memcpy(&typed, value, sizeof typed);
    return typed;
}

template <class... Types, size_t... I>
const char* call(void (*kernel)(Types...), Arguments given, std::index_sequence<I...>) {
    if (given.count != sizeof...(I) || (... || (given.sizes[I] != sizeof(Types)))) return "a kernel's arguments are wrong";
    const auto bound = [&] { kernel(read<Types>(given.values[I])...); };
    for (; blockIdx.x < given.end; blockIdx.x++) {
        if (blockDim.x == 1) {
            bound();
        } else if (!run_as_coroutines(bound)) {
            return "a kernel's threads diverge at a barrier";
        }
    }
    return nullptr;
}

template <class... Types>
const char* call(void (*kernel)(Types...), Arguments given) {
    return call(kernel, given, std::index_sequence_for<Types...>());
}

// RMSProp's averages of unused weights decay into subnormal numbers, which many CPUs multiply very slowly.
struct FlushSubnormals {
#if defined(__x86_64__)
    const unsigned before = _mm_getcsr();
    FlushSubnormals() { _mm_setcsr(before | 0x8040); }
    ~FlushSubnormals() { _mm_setcsr(before); }
#endif
};

}  // namespace

// Runs a kernel's blocks from `first` to before `end`. Returns null, or the error's text.
extern "C" const char* srex_run_blocks(const char* name, bool in_bf16, unsigned first, unsigned end, unsigned blocks,
                                       unsigned threads, void* const* values, const size_t* sizes, size_t count) try {
    [[maybe_unused]] const FlushSubnormals flush;
    threadIdx = {0}, blockIdx = {first}, blockDim = {threads}, gridDim = {blocks};
    const Arguments given{values, sizes, count, end};
#define TRY(kernel) \
    if (std::strcmp(name, #kernel) == 0) return in_bf16 ? call(bf16::kernel, given) : call(float32::kernel, given);
    TRY(gather) TRY(gather_halved) TRY(activate) TRY(activate_backward) TRY(normalise) TRY(normalise_backward)
    TRY(layer_norm) TRY(layer_norm_backward) TRY(dueling) TRY(dueling_backward)
    TRY(fold) TRY(unfold) TRY(spread) TRY(spread_backward) TRY(pixel_error) TRY(td_loss) TRY(sr_loss)
    TRY(rmsprop) TRY(adam)
    return "no kernel has that name";
} catch (...) {
    return "a kernel ran out of memory";
}
