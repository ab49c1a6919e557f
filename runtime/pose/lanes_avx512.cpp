#include <immintrin.h>

namespace {

constexpr int kWidth = 16;
using Floats = float __attribute__((vector_size(64)));
using Ints = int __attribute__((vector_size(64)));

inline Floats root(Floats v) { return _mm512_sqrt_ps(v); }
inline Floats least(Floats a, Floats b) { return _mm512_min_ps(a, b); }
inline Floats most(Floats a, Floats b) { return _mm512_max_ps(a, b); }

inline void transposed(const float* const* rows, int offset, Floats* columns) {
  const auto four = [&](int i) {
    const auto row = [&](int quarter) { return _mm_load_ps(rows[i + 4 * quarter] + offset); };
    return _mm512_insertf32x4(_mm512_insertf32x4(_mm512_insertf32x4(_mm512_broadcast_f32x4(row(0)), row(1), 1), row(2), 2), row(3), 3);
  };
  const __m512 a = four(0), b = four(1), c = four(2), d = four(3);
  const __m512 ab_low = _mm512_unpacklo_ps(a, b), cd_low = _mm512_unpacklo_ps(c, d);
  const __m512 ab_high = _mm512_unpackhi_ps(a, b), cd_high = _mm512_unpackhi_ps(c, d);
  columns[0] = _mm512_shuffle_ps(ab_low, cd_low, 0x44), columns[1] = _mm512_shuffle_ps(ab_low, cd_low, 0xee);
  columns[2] = _mm512_shuffle_ps(ab_high, cd_high, 0x44), columns[3] = _mm512_shuffle_ps(ab_high, cd_high, 0xee);
}

}  // namespace

#include "lanes_generic.hpp"

// The last few poses would leave half of the lanes idle, and those cost look-ups all the same.
static void advance_widely(const Problem& problem, const Pass& pass, Hypothesis* hypotheses, int count) {
  const int rest = count % kWidth > kWidth / 2 ? 0 : count % kWidth;
  advance(problem, pass, hypotheses, count - rest);
  kAvx2PoseLoops.advance(problem, pass, hypotheses + count - rest, rest);
}

const pointuq::PoseLoops pointuq::kAvx512PoseLoops{"avx512", advance_widely};
