// AVX-512 with VNNI's dot products.
#include <immintrin.h>

#include "loops_generic.hpp"

namespace pointuq {
namespace {

struct Avx512 {
  using Floats = __m512;
  using Counts = __m512i;
  using Sums = int32_t __attribute__((vector_size(64)));
  static constexpr int kWidth = 16;

  static Floats splat(float value) { return _mm512_set1_ps(value); }
  static Floats load(const float* from) { return _mm512_loadu_ps(from); }
  static void store(float* to, Floats v) { _mm512_storeu_ps(to, v); }
  static void store(int32_t* to, Counts v) { _mm512_storeu_si512(to, v); }
  static Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
  static Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
  static float max_lane(Floats v) { return _mm512_reduce_max_ps(v); }

  static uint32_t between(Floats v, Floats low, Floats high) {
    return _mm512_mask_cmp_ps_mask(_mm512_cmp_ps_mask(low, v, _CMP_LE_OQ), v, high, _CMP_LE_OQ);
  }

  static Counts count_if_less(Counts counts, Floats a, Floats b) {
    return _mm512_mask_add_epi32(counts, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), counts, _mm512_set1_epi32(1));
  }

  static Floats floats(Sums sums) { return __builtin_convertvector(sums, Floats); }
  static Sums add_dots(Sums sums, int32_t four, const int8_t* weights) {
    return Sums(_mm512_dpbusd_epi32(__m512i(sums), _mm512_set1_epi32(four), _mm512_loadu_si512(weights)));
  }
};

}  // namespace

// One instruction packs the hits of a vector together.
template <>
int GenericLoops<Avx512>::select(const float* values, int padded_size, float limit, int32_t* positions) {
  Avx512::Sums places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  int found = 0;
  for (int at = 0; at < padded_size; at += Avx512::kWidth, places += Avx512::kWidth) {
    const uint32_t hits = Avx512::between(Avx512::load(values + at), Floats{}, Avx512::splat(limit));
    Avx512::store(positions + found, _mm512_maskz_compress_epi32(hits, __m512i(places)));
    found += __builtin_popcount(hits);
  }
  return found;
}

const Loops kAvx512Loops = GenericLoops<Avx512>::table("avx512");

}  // namespace pointuq
