#pragma once

#include <cmath>

// Marks a function whose plain loops the compiler vectorises. On x86-64 it is built twice, and the loader picks the AVX2
// one where it can run. Every 64-bit Arm has NEON, so there once is enough. It must not throw: GCC 12's clones cannot.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define POINTUQ_SIMD __attribute__((target_clones("avx2", "default"), flatten))
#else
#define POINTUQ_SIMD
#endif

namespace pointuq {

// One register of SSE or NEON.
using Quad = float __attribute__((vector_size(16)));

inline Quad smallest(Quad a, Quad b) { return b < a ? b : a; }
inline Quad greatest(Quad a, Quad b) { return a < b ? b : a; }
inline Quad roots(Quad a) { return Quad{std::sqrt(a[0]), std::sqrt(a[1]), std::sqrt(a[2]), std::sqrt(a[3])}; }

}  // namespace pointuq
