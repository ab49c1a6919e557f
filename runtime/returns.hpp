#pragma once

#include <cmath>

namespace pointuq {

// NaN, infinity and (0, 0, 0) are how sensors report no return.
inline bool is_return(const double* point) {
  const double x = std::fabs(point[0]), y = std::fabs(point[1]), z = std::fabs(point[2]);
  return (x < 1e12) & (y < 1e12) & (z < 1e12) & (x + y + z > 0);
}

// A frame is larger than a core's cache, so a loop over scattered rows asks for each point this many turns early.
constexpr size_t kLookAhead = 32;
inline void prefetch_point(const double* points, size_t row) { __builtin_prefetch(points + 3 * row), __builtin_prefetch(points + 3 * row + 2); }

}  // namespace pointuq
