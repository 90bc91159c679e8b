// A stand-in for HIP on which exported programs run with no GPU. Work is done during the call that queues
// it. The variable BREAK names one way to misbehave.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <tuple>
#include <vector>

#define __global__
#define __device__
#define HIP_VERSION 70200000
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
constexpr dim3 blockIdx{0, 0, 0}, threadIdx{0, 0, 0}, blockDim, gridDim;

enum hipError_t {
    hipSuccess, hipErrorOutOfMemory = 2, hipErrorInsufficientDriver = 35, hipErrorNoDevice = 100,
    hipErrorInvalidDevice,
    hipErrorNoBinaryForGpu = 209, hipErrorNotReady = 600, hipErrorPeerAccessAlreadyEnabled = 704,
    hipErrorLaunchFailure = 719, hipErrorNotSupported = 801, hipErrorCapture = 900,
};
enum hipStreamCaptureMode { hipStreamCaptureModeGlobal, hipStreamCaptureModeThreadLocal, hipStreamCaptureModeRelaxed };
enum {
    hipStreamDefault, hipStreamNonBlocking, hipEventDefault, hipEventBlockingSync, hipEventDisableTiming,
    hipHostRegisterPortable,
    hipMemcpyHostToHost, hipMemcpyHostToDevice, hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice,
    hipMemAllocationTypePinned, hipMemPoolAttrReleaseThreshold,
    hipEventInterprocess, hipStreamWaitValueGte, hipIpcMemLazyEnablePeerAccess,
    hipMemHandleTypePosixFileDescriptor, hipMemAccessFlagsProtReadWrite,
};
enum hipMemLocationType { hipMemLocationTypeDevice = 1, hipMemLocationTypeLast = 3 };
struct hipMemLocation { hipMemLocationType type; int id; };
struct hipFuncAttributes {};
struct hipMemPoolProps { int allocType; hipMemLocation location; };

struct Node { std::function<void()> work; std::vector<size_t> after; bool enabled = true; };
struct Graph {
    std::vector<Node> nodes;
    bool open = true, spoiled = false;

    void run() const {
        std::vector<bool> done(nodes.size());
        std::function<void(size_t)> visit = [&](size_t n) {
            if (done[n]) return;
            done[n] = true;
            for (size_t earlier : nodes[n].after) visit(earlier);
            if (nodes[n].enabled) nodes[n].work();
        };
        for (size_t n = 0; n < nodes.size(); n++) visit(n);
    }
};
// A stream or an event, with the capture that it is part of.
struct Handle {
    Graph* graph = nullptr;
    Graph* capture() const { return graph && graph->open ? graph : nullptr; }
};
using hipStream_t = Handle*;
using hipEvent_t = Handle*;
using hipGraph_t = Graph*;
using hipGraphExec_t = Graph*;
using hipMemPool_t = void*;
inline thread_local Handle own_stream;
inline thread_local Graph* own_capture;
#define hipStreamPerThread (&own_stream)

inline bool broken(const char* how) { return std::getenv("BREAK") && !std::strcmp(std::getenv("BREAK"), how); }

inline hipError_t queue(hipStream_t s, std::function<void()> work) {
    if (s && s->capture()) s->graph->nodes.push_back({work});
    else work();
    return hipSuccess;
}

template <class... P, class... A> void launch(void (*kernel)(P...), hipStream_t s, A... args) {
    if (!broken("launch")) queue(s, [=] { kernel(args...); });
}

#define NOTHING(name) template <class... A> hipError_t name(A...) { return hipSuccess; }
NOTHING(hipGetLastError) NOTHING(hipSetDevice) NOTHING(hipDeviceEnablePeerAccess) NOTHING(hipStreamDestroy)
NOTHING(hipEventDestroy) NOTHING(hipEventSynchronize) NOTHING(hipEventElapsedTime) NOTHING(hipHostRegister)
NOTHING(hipHostUnregister) NOTHING(hipMemPoolCreate) NOTHING(hipMemPoolDestroy) NOTHING(hipMemPoolSetAttribute)
NOTHING(hipDeviceGetDefaultMemPool) NOTHING(hipThreadExchangeStreamCaptureMode) NOTHING(hipGraphDestroy)
NOTHING(hipGraphExecDestroy) NOTHING(hipFuncGetAttributes) NOTHING(hipMemGetInfo) NOTHING(hipStreamQuery)

inline const char* hipGetErrorName(hipError_t) { return "some error"; }

inline hipError_t hipStreamCreateWithFlags(Handle** made, int, int = 0) {
    *made = new Handle;
    return broken("no-device") ? hipErrorNoDevice : broken("error") ? hipErrorLaunchFailure : hipSuccess;
}
#define hipStreamCreateWithPriority hipStreamCreateWithFlags
#define hipEventCreateWithFlags hipStreamCreateWithFlags

inline hipError_t hipStreamSynchronize(hipStream_t s) {
    if (broken("hang")) pause();
    if (!s || !s->capture() || broken("refusal")) return hipSuccess;
    s->graph->spoiled = true;
    return hipErrorCapture;
}
inline hipError_t hipDeviceSynchronize() {
    Handle capturing{own_capture};
    return hipStreamSynchronize(&capturing);
}

inline thread_local int queries;
inline hipError_t hipEventQuery(hipEvent_t) { return broken("query") && queries++ ? hipErrorNotReady : hipSuccess; }

inline hipError_t hipEventRecord(hipEvent_t e, hipStream_t s) {
    if (broken("slow")) usleep(2100000);
    if (broken("leak")) std::memset(std::malloc(64 << 20), 1, 64 << 20);
    e->graph = s ? s->capture() : nullptr;
    return hipSuccess;
}
inline hipError_t hipStreamWaitEvent(hipStream_t s, hipEvent_t e, int) {
    if (e->capture()) s->graph = e->graph;
    return hipSuccess;
}

// All memory is shared between processes, and none is used twice.
inline char* const arena =
    (char*)mmap(nullptr, 4ull << 30, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON | MAP_NORESERVE, -1, 0);

template <class T, class... A> hipError_t hipMalloc(T** p, size_t bytes, A...) {
    if (bytes >> 40) return hipErrorOutOfMemory;
    auto& used = *reinterpret_cast<std::atomic<size_t>*>(arena);
    *p = reinterpret_cast<T*>(arena + 256 + used.fetch_add((bytes + 255) / 256 * 256));
    return hipSuccess;
}
inline hipError_t hipFree(void*, hipStream_t = nullptr) { return hipSuccess; }
#define hipHostMalloc hipMalloc
#define hipMallocAsync hipMalloc
#define hipMallocFromPoolAsync hipMalloc
#define hipHostFree hipFree
#define hipFreeAsync hipFree

inline hipError_t hipMemcpy(void* to, const void* from, size_t bytes, int, hipStream_t s = nullptr) {
    return queue(s, [=] { std::memcpy(to, from, broken("copy") ? bytes - 4 : bytes); });
}
inline hipError_t hipMemcpyPeer(void* to, int, const void* from, int, size_t bytes, hipStream_t s = nullptr) {
    return hipMemcpy(to, from, bytes, 0, s);
}
inline hipError_t hipMemset(void* to, int byte, size_t bytes, hipStream_t s = nullptr) {
    return queue(s, [=] { std::memset(to, byte, broken("memset") ? bytes - 4 : bytes); });
}
#define hipMemcpyAsync hipMemcpy
#define hipMemcpyPeerAsync hipMemcpyPeer
#define hipMemsetAsync hipMemset

inline thread_local std::function<void()> held_back;
inline hipError_t hipLaunchHostFunc(hipStream_t s, void (*f)(void*), void* p) {
    if (broken("swap") && !held_back) return held_back = [=] { f(p); }, hipSuccess;
    if (broken("twice")) f(p);
    queue(s, [=] { f(p); });
    if (held_back) held_back();
    return hipSuccess;
}

inline hipError_t hipStreamBeginCapture(hipStream_t s, int) { return s->graph = own_capture = new Graph, hipSuccess; }
inline hipError_t hipStreamEndCapture(hipStream_t s, hipGraph_t* g) {
    (*g = s->graph)->open = false;
    return s->graph->spoiled ? hipErrorCapture : hipSuccess;
}
inline hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* x, hipGraph_t g, int) {
    return *x = new Graph(*g), hipSuccess;
}
inline hipError_t hipGraphLaunch(hipGraphExec_t x, hipStream_t) {
    if (!broken("replay") || !x->spoiled) x->run();
    x->spoiled = true;
    return hipSuccess;
}

#include "more_calls.h"
