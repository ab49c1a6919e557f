// In no namespace with a name, so that each file that includes it compiles its own copy, with its own flags.
#pragma once

#include <arm_neon.h>

#include "loops_generic.hpp"

namespace pointuq {
namespace {

struct Neon {
  using Floats = float32x4_t;
  using Counts = uint32x4_t;
  using Sums = int32x4_t;
  static constexpr int kWidth = 4;

  static Floats splat(float value) { return vdupq_n_f32(value); }
  static Floats load(const float* from) { return vld1q_f32(from); }
  static void store(float* to, Floats v) { vst1q_f32(to, v); }
  static void store(int32_t* to, Counts v) { vst1q_s32(to, vreinterpretq_s32_u32(v)); }
  static Floats min(Floats a, Floats b) { return vminq_f32(a, b); }
  static Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }
  static float max_lane(Floats v) { return vmaxvq_f32(v); }

  static uint32_t between(Floats v, Floats low, Floats high) {
    const uint32x4_t lane_bits = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vandq_u32(vcleq_f32(low, v), vcleq_f32(v, high)), lane_bits));
  }

  // A true comparison is all ones, which is -1.
  static Counts count_if_less(Counts counts, Floats a, Floats b) { return vsubq_u32(counts, vcltq_f32(a, b)); }

  static Floats floats(Sums sums) { return vcvtq_f32_s32(sums); }
  static Sums add_dots(Sums sums, int32_t four, const int8_t* weights) {
    const int8x16_t a = vreinterpretq_s8_s32(vdupq_n_s32(four)), b = vld1q_s8(weights);
    return vpadalq_s16(sums, vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
  }
};

}  // namespace
}  // namespace pointuq
