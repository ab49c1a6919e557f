#include <stdexcept>

#include "kernels.hpp"
#include "simd.hpp"

#if defined(POINTUQ_NEON) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace pointuq {

const std::vector<const Loops*>& instruction_sets() {
  static const std::vector<const Loops*> supported = [] {
    std::vector<const Loops*> sets;
#if defined(POINTUQ_AVX)
    if (runs_avx512()) sets.push_back(&kAvx512Loops);
    if (__builtin_cpu_supports("avx2")) sets.push_back(&kAvx2Loops);
#elif defined(POINTUQ_NEON)
#if defined(__linux__)
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) sets.push_back(&kDotprodLoops);
#endif
    sets.push_back(&kNeonLoops);  // Every 64-bit Arm processor has NEON.
#endif
    sets.push_back(&kScalarLoops);
    return sets;
  }();
  return supported;
}

const Loops& instruction_set(const std::string& name) {
  for (const Loops* loops : instruction_sets()) {
    if (name == loops->name) return *loops;
  }
  throw std::invalid_argument("this processor does not run the instruction set '" + name + "'");
}

}  // namespace pointuq
