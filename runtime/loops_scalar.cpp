#include "loops_generic.hpp"

namespace pointuq {
namespace {

struct Scalar {
  using Floats = float;
  using Counts = int32_t;
  using Sums = int32_t;
  static constexpr int kWidth = 1;

  static Floats splat(float value) { return value; }
  static Floats load(const float* from) { return *from; }
  static void store(float* to, Floats v) { *to = v; }
  static void store(int32_t* to, Counts v) { *to = v; }
  static Floats min(Floats a, Floats b) { return a < b ? a : b; }
  static Floats max(Floats a, Floats b) { return a > b ? a : b; }
  static float max_lane(Floats v) { return v; }
  static uint32_t between(Floats v, Floats low, Floats high) { return low <= v && v <= high; }
  static Counts count_if_less(Counts counts, Floats a, Floats b) { return counts + (a < b); }
  static Floats floats(Sums sums) { return sums; }
  // Adds the products of the bytes of `four` with each lane's four weights.
  static Sums add_dots(Sums sums, int32_t four, const int8_t* weights) {
    for (int i = 0; i < 4; ++i) sums += int8_t(four >> 8 * i) * weights[i];
    return sums;
  }
};

}  // namespace

const Loops kScalarLoops = GenericLoops<Scalar>::table("scalar");

}  // namespace pointuq
