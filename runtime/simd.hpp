#pragma once

#include <cmath>

// Marks a function whose plain loops the compiler vectorises. On x86-64 it is built for each width, and the loader picks the
// widest that can run. Every 64-bit Arm has NEON, so there once is enough. It must not throw: GCC 12's clones cannot.
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
#define POINTUQ_SIMD __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"), flatten))
#elif defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define POINTUQ_SIMD __attribute__((target_clones("avx2", "default"), flatten))
#else
#define POINTUQ_SIMD
#endif

namespace pointuq {

#if defined(__x86_64__)
inline bool runs_avx512() { return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vnni"); }
#endif

// One register of SSE or NEON.
using Quad = float __attribute__((vector_size(16)));

inline Quad smallest(Quad a, Quad b) { return b < a ? b : a; }
inline Quad greatest(Quad a, Quad b) { return a < b ? b : a; }
inline Quad roots(Quad a) { return Quad{std::sqrt(a[0]), std::sqrt(a[1]), std::sqrt(a[2]), std::sqrt(a[3])}; }

}  // namespace pointuq
