#include <arm_neon.h>

#include "loops_generic.hpp"

namespace pointuq {
namespace {

struct Neon {
  using Floats = float32x4_t;
  using Counts = uint32x4_t;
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
};

}  // namespace

const Loops kNeonLoops = GenericLoops<Neon>::table("neon");

}  // namespace pointuq
