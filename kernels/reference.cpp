// The reference workload: vector-ops' four stages with the names and the launch shape that profiler test
// suites look for. A block is one row of 64 threads, and a thread takes one element.
#include "vector_ops.h"

constexpr u32 THREADS = 64;

#define STAGE(name, Op)                                                                                               \
    KERNEL(name, THREADS, float* __restrict__ out, const float* __restrict__ x, const float* __restrict__ y, u64 row, \
           u64 n) {                                                                                                   \
        const u64 i = block_idx_y() * row + u64(block_idx()) * THREADS + thread_idx();                                \
        if (i < n) out[i] = Op::of(x[i], y[i]);                                                                       \
    }

STAGE(addition_kernel, Add)
STAGE(subtract_kernel, Subtract)
STAGE(multiply_kernel, Multiply)
STAGE(divide_kernel, Divide)
