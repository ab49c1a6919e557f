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
inline void check_coordinates(const float* points, int size) {
  bool usable = true;
  for (size_t i = 0; i < 3 * size_t(size); ++i) usable &= std::fabs(points[i]) <= 1e18f;
  if (!usable) throw std::invalid_argument("coordinates must be finite and at most 1e18");
}

class Cloud {
 public:
  Cloud(const float* points, int size)
      : padded_size_((size + kBlock - 1) / kBlock * kBlock), values_(3 * size_t(padded_size_), kInfinity) {
    check_coordinates(points, size);
    for (size_t axis = 0; axis < 3; ++axis) {
      for (size_t row = 0; row < size_t(size); ++row) values_[axis * padded_size_ + row] = points[3 * row + axis];
    }
  }

  Columns columns() const {
    const float* x = values_.data();
    return {x, x + padded_size_, x + 2 * size_t(padded_size_), padded_size_};
  }

  // The order that settles ties in distance.
  bool before(int32_t a, int32_t b) const {
    const Columns c = columns();
    return std::tie(c.x[a], c.y[a], c.z[a], a) < std::tie(c.x[b], c.y[b], c.z[b], b);
  }

 private:
  int padded_size_;
  std::vector<float> values_;
};

}  // namespace pointuq
