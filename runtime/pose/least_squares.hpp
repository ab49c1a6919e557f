// The normal equations of a small, weighted linear fit. A `Value` is a float or a Vector.
#pragma once

#include <array>

namespace pointuq {

template <int kTerms, class Value>
struct LeastSquares {
  using Terms = std::array<float, kTerms>;

  float left[kTerms][kTerms] = {};
  std::array<Value, kTerms> right{};

  void add(const Terms& terms, Value value, float weight) {
    for (int i = 0; i < kTerms; ++i) {
      const float weighted = weight * terms[i];
      right[i] = right[i] + value * weighted;
      for (int j = 0; j < kTerms; ++j) left[i][j] += weighted * terms[j];
    }
  }

  // By elimination, which needs no pivots, as `damping` above 0 makes the matrix positive definite.
  std::array<Value, kTerms> solved(const Terms& damping) const {
    LeastSquares e = *this;
    for (int i = 0; i < kTerms; ++i) e.left[i][i] += damping[i];
    for (int k = 0; k < kTerms; ++k) {
      for (int i = 0; i < kTerms; ++i) {
        const float factor = i == k ? 0 : e.left[i][k] / e.left[k][k];
        e.right[i] = e.right[i] - e.right[k] * factor;
        for (int j = k; j < kTerms; ++j) e.left[i][j] -= factor * e.left[k][j];
      }
    }
    for (int i = 0; i < kTerms; ++i) e.right[i] = e.right[i] * (1 / e.left[i][i]);
    return e.right;
  }
};

}  // namespace pointuq
