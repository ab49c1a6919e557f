// Four lanes, which every 64-bit processor has: NEON on Arm, and SSE2 on x86.
#if defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace {

constexpr int kWidth = 4;
using Floats = float __attribute__((vector_size(16)));
using Ints = int __attribute__((vector_size(16)));

// As on x86, these give `b` if `a` is not a number.
inline Floats least(Floats a, Floats b) { return a < b ? a : b; }
inline Floats most(Floats a, Floats b) { return a > b ? a : b; }

#if defined(__aarch64__)

inline Floats root(Floats v) { return vsqrtq_f32(v); }

inline void transposed(const float* const* rows, int offset, Floats* columns) {
  const float32x4x2_t ac = vzipq_f32(vld1q_f32(rows[0] + offset), vld1q_f32(rows[2] + offset));
  const float32x4x2_t bd = vzipq_f32(vld1q_f32(rows[1] + offset), vld1q_f32(rows[3] + offset));
  const float32x4x2_t low = vzipq_f32(ac.val[0], bd.val[0]), high = vzipq_f32(ac.val[1], bd.val[1]);
  columns[0] = low.val[0], columns[1] = low.val[1], columns[2] = high.val[0], columns[3] = high.val[1];
}

#else

inline Floats root(Floats v) {
  for (int lane = 0; lane < kWidth; ++lane) v[lane] = __builtin_sqrtf(v[lane]);
  return v;
}

inline void transposed(const float* const* rows, int offset, Floats* columns) {
  for (int i = offset; i < offset + 4; ++i) columns[i - offset] = Floats{rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
}

#endif

}  // namespace

#include "lanes_generic.hpp"

const pointuq::PoseLoops pointuq::kPortablePoseLoops{"portable", advance};
