// NEON with Armv8.2's dot products, which an Orin and a Raspberry Pi 5 have.
#include "neon.hpp"

namespace pointuq {
namespace {

struct Dotprod : Neon {
  static Sums add_dots(Sums sums, int32_t four, const int8_t* weights) {
    return vdotq_s32(sums, vreinterpretq_s8_s32(vdupq_n_s32(four)), vld1q_s8(weights));
  }
};

}  // namespace

const Loops kDotprodLoops = GenericLoops<Dotprod>::table("neon+dotprod");

}  // namespace pointuq
