// The vector-ops workload: four element-wise stages, and a check for each.
#include "vector_ops.h"

#include "check.h"

constexpr u32 THREADS = 256;

// A thread takes four elements, as 16-byte accesses are what reaches the memory's ceiling.
template <class Op>
DEVICE void apply(float* __restrict__ out, const float* __restrict__ x, const float* __restrict__ y, u64 n) {
    const u64 i = (u64(block_idx()) * THREADS + thread_idx()) * 4;
    if (i + 4 <= n) {
        *(f32x4*)(out + i) = Op::of(*(const f32x4*)(x + i), *(const f32x4*)(y + i));
        return;
    }
    UNROLL for (u32 k = 0; k < 3; k++)
        if (i + k < n) out[i + k] = Op::of(x[i + k], y[i + k]);
}

#define STAGE(name, Op)                                                                                               \
    KERNEL(name, THREADS, float* __restrict__ out, const float* __restrict__ x, const float* __restrict__ y, u64 n) { \
        apply<Op>(out, x, y, n);                                                                                      \
    }

STAGE(addition_kernel, Add)
STAGE(subtract_kernel, Subtract)
STAGE(multiply_kernel, Multiply)
STAGE(divide_kernel, Divide)

// The inputs at four positions of the run's sequence, as vectorops.vectorInputs makes them on the host.
// A check works from these and never from the device's copy, so it also sees a damaged input.
struct Inputs {
    f32x4 b, c;
    DEVICE explicit Inputs(u32 position) {
        const u32 h = mix(position >> 2);
        const u32x4 x = h * u32x4{0x9e3779b1, 0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f};
        const u32x4 y = (x ^ x >> 15) * 0x2c1b3c6du;
        b = (f32x4)((x >> 6) + 0x40800000u);
        c = (f32x4)((y >> 6) + 0x40800000u);
    }
};

// `start` is the position of data[0] in the sequence, a multiple of four. A check does the stage's own arithmetic
// again, which only serves to locate a fault. It is the host's digest of every result that rules one out.
#define CHECK(name, value)                                     \
    KERNEL(name, CHECK_THREADS, CHECK_PARAMETERS, u64 start) { \
        check_words(CHECK_ARGUMENTS, start, [=](u32 i) {       \
            const Inputs in(start + i);                        \
            return (u32x4)(value);                             \
        });                                                    \
    }

CHECK(check_upload_b, in.b)
CHECK(check_upload_c, in.c)
CHECK(check_addition, Add::of(in.b, in.c))
CHECK(check_subtract, Subtract::of(in.b, in.c))
CHECK(check_multiply, Multiply::of(in.b, in.c))
CHECK(check_divide, Divide::of(Multiply::of(in.b, in.c), in.c))
