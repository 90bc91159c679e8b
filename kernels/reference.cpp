// The reference workload: vector-ops' four stages with the names and the launch shape that profiler test
// suites look for. A block is one row of 64 threads, and a thread takes one element.
#include "vector_ops.h"

constexpr u32 THREADS = 64;

// A stage writes each result in its place or, with a SHIFT of 1, in the next place, and the last at the start.
#define STAGE(name, Op, SHIFT)                                                                                        \
    KERNEL(name, THREADS, float* __restrict__ out, const float* __restrict__ x, const float* __restrict__ y, u64 row, \
           u64 n) {                                                                                                   \
        const u64 i = block_idx_y() * row + u64(block_idx()) * THREADS + thread_idx();                                \
        if (i < n) out[i + SHIFT == n ? 0 : i + SHIFT] = Op::of(x[i], y[i]);                                          \
    }

// The symbols are those that a compiler gives the original's kernels, which are templates in an unnamed namespace.
STAGE(_ZN12_GLOBAL__N_115addition_kernelIfEEvPT_PKS1_S4_ii, Add, 0)
STAGE(_ZN12_GLOBAL__N_115subtract_kernelIfEEvPT_PKS1_S4_ii, Subtract, 0)
// No kernel may be added to check the uploads. If the product lay where its inputs do, a fault that moved data in the
// uploads could move it back in the download.
STAGE(_ZN12_GLOBAL__N_115multiply_kernelIfEEvPT_PKS1_S4_ii, Multiply, 1)
STAGE(_ZN12_GLOBAL__N_113divide_kernelIfEEvPT_PKS1_S4_ii, Divide, 0)
