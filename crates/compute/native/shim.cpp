// What tch lacks of libtorch. Streams and events go through c10's device-neutral classes, so this file needs no CUDA
// header and the program still starts with a CPU-only libtorch. Each function returns null, or the error's text.
#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>
#include <c10/core/AutogradState.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <string>
#include <vector>

namespace {

template <class Work>
const char* attempt(Work work) noexcept {
    static thread_local std::string message;
    try {
        work();
        return nullptr;
    } catch (const c10::Error& error) {
        message = error.what_without_backtrace();
    } catch (const std::exception& error) {
        message = error.what();
    } catch (...) {
        message = "an unknown C++ exception";
    }
    return message.c_str();
}

c10::impl::VirtualGuardImpl cuda() { return c10::impl::VirtualGuardImpl(c10::kCUDA); }

c10::Stream current_stream() { return cuda().getStream(cuda().getDevice()); }

// This thread's streams. The first is the main one, and has priority.
thread_local std::vector<c10::Stream> streams;

// src/layout.rs documents it.
struct Layout {
    void* start;
    int64_t count, dimensions, sizes[2], strides[2];
    int32_t gpu, scalar_type;
    bool is_contiguous;
};

}  // namespace

extern "C" {

// An address inside libtorch_cpu.
const void* srex_libtorch_address() { return &at::globalContext(); }

const char* srex_layout(const at::Tensor* tensor, Layout* layout) {
    return attempt([&] {
        const int32_t gpu = tensor->is_cpu() ? -1 : tensor->get_device(), scalar_type = int32_t(tensor->scalar_type());
        *layout = {tensor->data_ptr(), tensor->numel(), tensor->dim(), {}, {}, gpu, scalar_type, tensor->is_contiguous()};
        for (int64_t k = 0; k < 2 && k < layout->dimensions; k++) {
            layout->sizes[k] = tensor->sizes()[k], layout->strides[k] = tensor->strides()[k];
        }
    });
}

// How libtorch's CUDA part, which must be loaded, was built. The text lasts until this thread's next call.
const char* srex_cuda_build(const char** description) {
    static thread_local std::string text;
    return attempt([&] {
        text = at::detail::getCUDAHooks().showConfig();
        *description = text.c_str();
    });
}

// Makes the calling thread work on `device`, on a stream other than the default one, which cannot be captured.
const char* srex_enter_gpu(int device, int stream_count, bool deterministic) {
    return attempt([&] {
        auto& context = at::globalContext();
        context.lazyInitDevice(c10::kCUDA);
        // Float32 means float32, also where TORCH_ALLOW_TF32_CUBLAS_OVERRIDE is set, as in NVIDIA's containers.
        context.setAllowTF32CuBLAS(false);
        context.setAllowTF32CuDNN(false);
        context.setAllowBF16ReductionCuBLAS(false);
        context.setDeterministicCuDNN(deterministic);
        // Autograd must stay on the thread that captures a graph.
        c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
        const c10::Device gpu(c10::kCUDA, device);
        cuda().setDevice(gpu);
        if (streams.empty() || streams[0].device() != gpu) {
            streams.clear();
            for (int i = 0; i < stream_count; i++) streams.push_back(cuda().getNewStream(gpu, i == 0 ? -1 : 0));
        }
        cuda().exchangeStream(streams[0]);
    });
}

const char* srex_use_stream(int index) {
    return attempt([&] { cuda().exchangeStream(streams.at(index)); });
}

const char* srex_stream_handle(void** handle) {
    return attempt([&] { *handle = current_stream().native_handle(); });
}

const char* srex_event_record(c10::Event** event) {
    return attempt([&] {
        auto recorded = std::make_unique<c10::Event>(c10::kCUDA);
        recorded->record(current_stream());
        *event = recorded.release();
    });
}

const char* srex_event_block_stream(const c10::Event* event) {
    return attempt([&] { event->block(current_stream()); });
}

const char* srex_event_block_host(const c10::Event* event) {
    return attempt([&] { event->synchronize(); });
}

const char* srex_event_query(const c10::Event* event, bool* reached) {
    return attempt([&] { *reached = event->query(); });
}

void srex_event_free(c10::Event* event) { delete event; }

// Gives the GPU back the memory that libtorch holds but no tensor uses.
const char* srex_release_cached_memory() {
    return attempt([&] { c10::getDeviceAllocator(c10::kCUDA)->emptyCache(); });
}

const char* srex_pinned_bytes(int64_t size, at::Tensor** bytes) {
    return attempt([&] { *bytes = new at::Tensor(at::empty({size}, at::TensorOptions(at::kByte).pinned_memory(true))); });
}

// The gradient of a convolution's weight, if `of_weight`, or else of its input. `dy` is that of its output.
const char* srex_convolution_gradient(const at::Tensor* dy, const at::Tensor* x, const at::Tensor* weight, int64_t stride,
                                      int64_t padding, bool of_weight, at::Tensor** gradient) {
    return attempt([&] {
        auto all = at::convolution_backward(*dy, *x, *weight, std::nullopt, {stride, stride}, {padding, padding}, {1, 1},
                                            /*transposed=*/false, {0, 0}, /*groups=*/1, {!of_weight, of_weight, false});
        *gradient = new at::Tensor(of_weight ? std::get<1>(all) : std::get<0>(all));
    });
}

// The methods of at::cuda::CUDAGraph are looked up when the program runs, and are called here by their signatures.
const char* srex_graph_construct(void (*method)(void*, bool), void* graph) {
    return attempt([&] { method(graph, /*keep_graph=*/false); });
}

const char* srex_graph_begin(void (*method)(void*, std::pair<unsigned long long, unsigned long long>, int), void* graph) {
    return attempt([&] { method(graph, /*a memory pool of its own=*/{0, 0}, /*cudaStreamCaptureModeThreadLocal=*/1); });
}

const char* srex_graph_call(void (*method)(void*), void* graph) {
    return attempt([&] { method(graph); });
}

}  // extern "C"
