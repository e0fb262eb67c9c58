// cuDNN's backend API. A convolution claims its workspace, and operations.cpp does the arithmetic.
#include <cudnn_graph.h>

#include <algorithm>
#include <cstring>

#include "mock.h"

using namespace mock;

struct cudnnContext {
    cudaStream_t stream = nullptr;
};

namespace {

// What each convolution asks for, so that workspaces take part in the check for races.
constexpr int64_t WORKSPACE_BYTES = 4 << 20;

// A descriptor is its attributes. Those that are descriptors themselves are held by value.
struct Descriptor {
    int type = 0;
    std::map<int, std::vector<Descriptor>> parts = {};
    std::map<int, std::vector<int64_t>> numbers = {};

    const Descriptor& part(int attribute) const { return parts.at(attribute).at(0); }
};

Descriptor& unwrap(cudnnBackendDescriptor_t descriptor) { return *static_cast<Descriptor*>(descriptor); }

size_t size_of(cudnnBackendAttributeType_t type) {
    switch (type) {
        case CUDNN_TYPE_INT64:
        case CUDNN_TYPE_DOUBLE:
        case CUDNN_TYPE_VOID_PTR:
        case CUDNN_TYPE_HANDLE:
            return 8;
        case CUDNN_TYPE_BOOLEAN:
        case CUDNN_TYPE_CHAR:
            return 1;
        default:
            return 4;
    }
}

// Such as "cudnn forward x=32,16,42,42,NHWC w=...". cuDNN transposes what is not NHWC before tensor cores take it.
std::string describe(const Descriptor& operation) {
    std::string text = "cudnn filter";
    if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) text = "cudnn forward";
    if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) text = "cudnn data";
    for (const auto& [attribute, parts] : operation.parts) {
        if (parts[0].type != CUDNN_BACKEND_TENSOR_DESCRIPTOR) continue;
        const auto& tensor = parts[0].numbers;
        text += std::string(" ") + char(tensor.at(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]) + "=";
        for (const int64_t size : tensor.at(CUDNN_ATTR_TENSOR_DIMENSIONS)) text += std::to_string(size) + ",";
        text += tensor.at(CUDNN_ATTR_TENSOR_STRIDES)[1] == 1 ? "NHWC" : "NCHW";
    }
    return text;
}

// Adds the attributes that cuDNN works out itself. Every graph has one engine, with no knobs and no notes.
Descriptor with_results(Descriptor descriptor) {
    descriptor.numbers[CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT] = {1};
    descriptor.numbers[CUDNN_ATTR_ENGINE_GLOBAL_INDEX] = {0};
    descriptor.numbers[CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE] = {WORKSPACE_BYTES};
    descriptor.numbers[CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE] = {WORKSPACE_BYTES};
    if (descriptor.type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) {
        Descriptor engine, configuration;
        engine.parts[CUDNN_ATTR_ENGINE_OPERATION_GRAPH] = descriptor.parts[CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH];
        configuration.parts[CUDNN_ATTR_ENGINECFG_ENGINE].push_back(engine);
        descriptor.parts[CUDNN_ATTR_ENGINEHEUR_RESULTS].push_back(configuration);
    }
    return descriptor;
}

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
    const Lock lock(mutex);
    // The real one allocates.
    if (bind_context() != OK || forbid_during_capture("cudnnCreate") != OK) return CUDNN_STATUS_INTERNAL_ERROR;
    *handle = new cudnnContext;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
    *stream = handle->stream;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t* descriptor) {
    *descriptor = new Descriptor{type};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    delete static_cast<Descriptor*>(descriptor);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t) { return CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* values) {
    Descriptor& target = unwrap(descriptor);
    target.parts.erase(attribute);
    target.numbers.erase(attribute);
    for (int64_t k = 0; k < count; k++) {
        if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
            target.parts[attribute].push_back(unwrap(static_cast<const cudnnBackendDescriptor_t*>(values)[k]));
        } else {
            memcpy(&target.numbers[attribute].emplace_back(), static_cast<const char*>(values) + k * size_of(type),
                   size_of(type));
        }
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
                                       cudnnBackendAttributeType_t type, int64_t room, int64_t* count, void* values) {
    Descriptor source = with_results(unwrap(descriptor));
    const bool of_descriptors = type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    const int64_t found = of_descriptors ? source.parts[attribute].size() : source.numbers[attribute].size();
    for (int64_t k = 0; values && k < std::min(room, found); k++) {
        if (of_descriptors) {
            unwrap(static_cast<cudnnBackendDescriptor_t*>(values)[k]) = source.parts[attribute][k];
        } else {
            memcpy(static_cast<char*>(values) + k * size_of(type), &source.numbers[attribute][k], size_of(type));
        }
    }
    if (count) *count = found;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan,
                                  cudnnBackendDescriptor_t pointers) {
    const Lock lock(mutex);
    const Descriptor& engine =
        unwrap(plan).part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).part(CUDNN_ATTR_ENGINECFG_ENGINE);
    const std::string name =
        describe(engine.part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH).part(CUDNN_ATTR_OPERATIONGRAPH_OPS));
    const void* workspace = reinterpret_cast<void*>(unwrap(pointers).numbers.at(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)[0]);
    const int status = launch_library_kernel(stream_of(handle->stream), name, {{workspace, WORKSPACE_BYTES, true}});
    return status == OK ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

}  // extern "C"
