#include <immintrin.h>

namespace {

constexpr int kWidth = 8;
using Floats = float __attribute__((vector_size(32)));
using Ints = int __attribute__((vector_size(32)));

inline Floats root(Floats v) { return _mm256_sqrt_ps(v); }
inline Floats least(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats most(Floats a, Floats b) { return _mm256_max_ps(a, b); }

// Loads and shuffles are quicker than a gather instruction, above all on AMD's cores.
inline void transposed(const float* const* rows, int offset, Floats* columns) {
  const auto pair = [&](int i) { return _mm256_loadu2_m128(rows[i + 4] + offset, rows[i] + offset); };
  const __m256 a = pair(0), b = pair(1), c = pair(2), d = pair(3);
  const __m256 ab_low = _mm256_unpacklo_ps(a, b), cd_low = _mm256_unpacklo_ps(c, d);
  const __m256 ab_high = _mm256_unpackhi_ps(a, b), cd_high = _mm256_unpackhi_ps(c, d);
  columns[0] = _mm256_shuffle_ps(ab_low, cd_low, 0x44), columns[1] = _mm256_shuffle_ps(ab_low, cd_low, 0xee);
  columns[2] = _mm256_shuffle_ps(ab_high, cd_high, 0x44), columns[3] = _mm256_shuffle_ps(ab_high, cd_high, 0xee);
}

}  // namespace

#include "lanes_generic.hpp"

const pointuq::PoseLoops pointuq::kAvx2PoseLoops{"avx2", advance};
