#include "neon.hpp"

namespace pointuq {

const Loops kNeonLoops = GenericLoops<Neon>::table("neon");

}  // namespace pointuq
