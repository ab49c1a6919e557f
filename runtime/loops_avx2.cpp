#include <immintrin.h>

#include "loops_generic.hpp"

namespace pointuq {
namespace {

struct Avx2 {
  using Floats = __m256;
  using Counts = __m256i;
  using Sums = int32_t __attribute__((vector_size(32)));
  static constexpr int kWidth = 8;

  static Floats splat(float value) { return _mm256_set1_ps(value); }
  static Floats load(const float* from) { return _mm256_loadu_ps(from); }
  static void store(float* to, Floats v) { _mm256_storeu_ps(to, v); }
  static void store(int32_t* to, Counts v) { _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), v); }
  static Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
  static Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }

  static float max_lane(Floats v) {
    v = max(v, _mm256_permute2f128_ps(v, v, 1));
    v = max(v, _mm256_permute_ps(v, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm256_cvtss_f32(max(v, _mm256_permute_ps(v, _MM_SHUFFLE(2, 3, 0, 1))));
  }

  static uint32_t between(Floats v, Floats low, Floats high) {
    return _mm256_movemask_ps(
        _mm256_and_ps(_mm256_cmp_ps(low, v, _CMP_LE_OQ), _mm256_cmp_ps(v, high, _CMP_LE_OQ)));
  }

  // A true comparison is all ones, which is -1.
  static Counts count_if_less(Counts counts, Floats a, Floats b) {
    return _mm256_sub_epi32(counts, _mm256_castps_si256(_mm256_cmp_ps(a, b, _CMP_LT_OQ)));
  }

  static Floats floats(Sums sums) { return __builtin_convertvector(sums, Floats); }
  static Sums add_dots(Sums sums, int32_t four, const int8_t* weights) {
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi32(four), _mm256_loadu_si256(reinterpret_cast<const __m256i*>(weights)));
    return sums + Sums(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
};

}  // namespace

const Loops kAvx2Loops = GenericLoops<Avx2>::table("avx2");

}  // namespace pointuq
