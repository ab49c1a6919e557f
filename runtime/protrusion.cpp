#include <algorithm>
#include <limits>

#include "scene.hpp"
#include "vector.hpp"

namespace pointuq {

std::vector<float> protrusions(const float* points, const float* normals, int size, const float* others,
                               int other_count, float slack) {
  // By column, so that the compiler vectorises the inner loop.
  std::vector<float> columns(6 * size_t(size)), highest(size, -std::numeric_limits<float>::infinity());
  for (size_t i = 0; i < 3 * size_t(size); ++i) {
    columns[i % 3 * size + i / 3] = points[i], columns[(3 + i % 3) * size + i / 3] = normals[i];
  }
  const float *x = columns.data(), *y = x + size, *z = y + size, *nx = z + size, *ny = nx + size, *nz = ny + size;
  for (int row = 0; row < other_count; ++row) {
    const Vector other = Vector::at(others, row);
    for (int i = 0; i < size; ++i) {
      const Vector step = other - Vector{x[i], y[i], z[i]};
      highest[i] = std::max(highest[i], step.dot({nx[i], ny[i], nz[i]}) - slack * std::sqrt(step.dot(step)));
    }
  }
  return highest;
}

}  // namespace pointuq
