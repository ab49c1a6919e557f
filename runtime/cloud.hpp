// A cloud laid out for the inner loops: one padded column per axis.
#pragma once

#include <cmath>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "loops.hpp"

namespace pointuq {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Beyond 1e18 a squared distance overflows, and could not be told from the padding.
inline void check_coordinates(const float* points, int size, float limit = 1e18f) {
  int usable = 1;  // With a bool, the loop would not be vectorised.
  for (size_t i = 0; i < 3 * size_t(size); ++i) usable &= std::fabs(points[i]) <= limit;
  if (!usable) throw std::invalid_argument("coordinates must be finite, and not vast");
}

// The order that settles ties in distance.
inline bool before(const float* points, int32_t a, int32_t b) {
  const float *p = points + 3 * size_t(a), *q = points + 3 * size_t(b);
  return std::tie(p[0], p[1], p[2], a) < std::tie(q[0], q[1], q[2], b);
}

class Cloud {
 public:
  // Every point starts at infinity.
  explicit Cloud(int size, int multiple = kBlock)
      : padded_size_((size + multiple - 1) / multiple * multiple), values_(3 * size_t(padded_size_), kInfinity) {}

  template <class Point>
  void set(size_t row, const Point& point) {
    for (size_t axis = 0; axis < 3; ++axis) values_[axis * padded_size_ + row] = point[axis];
  }

  Columns columns() const {
    const float* x = values_.data();
    return {x, x + padded_size_, x + 2 * size_t(padded_size_), padded_size_};
  }

 private:
  int padded_size_;
  std::vector<float> values_;
};

}  // namespace pointuq
