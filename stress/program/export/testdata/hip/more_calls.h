// The stand-in's nodes, virtual memory, handles and other newer calls.
NOTHING(hipStreamWaitValue32) NOTHING(hipMemAddressFree) NOTHING(hipMemRelease) NOTHING(hipMemUnmap)
NOTHING(hipMemSetAccess) NOTHING(hipIpcCloseMemHandle) NOTHING(hipIpcGetEventHandle) NOTHING(hipDeviceGetPCIBusId)

inline hipError_t hipStreamWriteValue32(hipStream_t, void* p, uint32_t value, int) {
    return *static_cast<uint32_t*>(p) = value, hipSuccess;
}
inline hipError_t hipStreamAddCallback(hipStream_t s, void (*f)(hipStream_t, hipError_t, void*), void* p, int) {
    return f(s, hipSuccess, p), hipSuccess;
}
inline hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, void* from, size_t from_pitch, size_t width, size_t rows,
                                   int, hipStream_t s) {
    for (size_t n = 0; n < rows; n++) hipMemcpy((char*)to + n * to_pitch, (char*)from + n * from_pitch, width, 0, s);
    return hipSuccess;
}
inline hipError_t hipMemcpyBatchAsync(void** to, void** from, size_t* sizes, size_t count, ...) {
    for (size_t n = 0; n < count; n++) hipMemcpy(to[n], from[n], sizes[n], 0);
    return hipSuccess;
}

using hipGraphNode_t = size_t;
using hipGraphExecUpdateResult = int;
struct hipKernelNodeParams { void* func; dim3 gridDim, blockDim; unsigned sharedMemBytes; void** kernelParams; };
struct hipMemsetParams { void* dst; size_t value, elementSize, width, height; };
struct hipHostNodeParams { void (*fn)(void*); void* userData; };
struct hipMemAllocNodeParams { hipMemPoolProps poolProps; size_t bytesize; void* dptr; };

#define AT hipGraphNode_t *node, hipGraph_t graph, const hipGraphNode_t *earlier, size_t count
#define ADD(...) \
    graph->nodes.push_back({[=] { __VA_ARGS__; }, {earlier, earlier + count}}); \
    return *node = graph->nodes.size() - 1, hipSuccess

inline hipError_t hipGraphCreate(hipGraph_t* g, int) { return *g = new Graph, hipSuccess; }
inline hipError_t hipGraphAddEmptyNode(AT) { ADD(); }
inline hipError_t hipGraphAddMemFreeNode(AT, void*) { ADD(); }
inline hipError_t hipGraphAddMemAllocNode(AT, hipMemAllocNodeParams* p) {
    hipMalloc(&p->dptr, p->bytesize);
    ADD();
}
inline hipError_t hipGraphAddMemcpyNode1D(AT, void* to, void* from, size_t n, int) { ADD(std::memcpy(to, from, n)); }
inline hipError_t hipGraphAddMemsetNode(AT, hipMemsetParams* params) {
    const auto p = *params;
    ADD(std::memset(p.dst, p.value, p.width));
}
inline hipError_t hipGraphAddHostNode(AT, hipHostNodeParams* params) {
    const auto p = *params;
    ADD(p.fn(p.userData));
}
inline hipError_t hipGraphAddChildGraphNode(AT, hipGraph_t child) {
    const Graph copy = *child;
    ADD(copy.run());
}

// A node names its kernel by an address alone, so the types of the arguments come from the helper that has them.
template <class... P> hipError_t add_typed_kernel(AT, void (*kernel)(P...), std::tuple<P...> values) {
    ADD(std::apply(kernel, values));
}
#define hipGraphAddKernelNode(node, graph, earlier, count, params) \
    add_typed_kernel(node, graph, earlier, count, kernel, values)

inline hipError_t hipGraphAddDependencies(hipGraph_t g, hipGraphNode_t* first, hipGraphNode_t* second, size_t) {
    return g->nodes[*second].after.push_back(*first), hipSuccess;
}
inline hipError_t hipGraphNodeSetEnabled(hipGraphExec_t x, hipGraphNode_t n, int on) {
    return x->nodes[n].enabled = on, hipSuccess;
}
inline hipError_t hipGraphExecUpdate(hipGraphExec_t x, hipGraph_t g, ...) {
    for (size_t n = 0; n < x->nodes.size(); n++) x->nodes[n].work = g->nodes[n].work;
    return hipSuccess;
}

using hipMemGenericAllocationHandle_t = int;
struct hipMemAllocationProp { int type, requestedHandleType; hipMemLocation location; };
struct hipMemAccessDesc { hipMemLocation location; int flags; };

inline hipError_t hipMemAddressReserve(void** p, size_t bytes, ...) {
    return *p = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0), hipSuccess;
}
inline hipError_t hipMemCreate(int* file, size_t bytes, ...) {
    *file = memfd_create("physical", 0);
    return ftruncate(*file, bytes) ? hipErrorOutOfMemory : hipSuccess;
}
inline hipError_t hipMemMap(void* p, size_t bytes, size_t, int file, int) {
    return mmap(p, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0), hipSuccess;
}
inline hipError_t hipMemExportToShareableHandle(int* descriptor, int file, ...) {
    return *descriptor = dup(file), hipSuccess;
}
inline hipError_t hipMemImportFromShareableHandle(int* file, void* descriptor, int) {
    return *file = dup(int(uintptr_t(descriptor))), hipSuccess;
}

using hipIpcMemHandle_t = void*;
using hipIpcEventHandle_t = int;
inline hipError_t hipIpcGetMemHandle(void** handle, void* p) { return *handle = p, hipSuccess; }
inline hipError_t hipIpcOpenMemHandle(void** p, void* handle, int) { return *p = handle, hipSuccess; }
inline hipError_t hipIpcOpenEventHandle(hipEvent_t* e, int) { return *e = new Handle, hipSuccess; }
