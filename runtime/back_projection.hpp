#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "simd.hpp"

namespace pointuq {

// NaN where there is no return.
template <class Depth>
double metres_of(Depth depth, double scale) {
  using Metres = std::conditional_t<std::is_same_v<Depth, float>, float, double>;
  using Limits = std::numeric_limits<Metres>;
  const Metres steps = depth;
  const bool returned = (steps > 0) & (steps != 65535) & (steps <= Limits::max());
  return returned ? steps * Metres(scale) : Limits::quiet_NaN();
}

// Writes a point for each pixel of a pinhole. `across` and `down` are the slopes of the rays.
template <class Depth>
POINTUQ_SIMD void back_project(const Depth* depth, double scale, const double* across, size_t width, const double* down,
                               size_t height, double* __restrict points) {
  for (size_t row = 0; row < height; ++row, depth += width, points += 3 * width) {
    for (size_t column = 0; column < width; ++column) {
      const double z = metres_of(depth[column], scale);
      points[3 * column] = z * across[column], points[3 * column + 1] = z * down[row], points[3 * column + 2] = z;
    }
  }
}

// The same for any lens, given each pixel's ray.
template <class Depth>
void back_project(const Depth* depth, double scale, const double* rays, size_t pixels, double* points) {
  for (size_t pixel = 0; pixel < pixels; ++pixel, rays += 3, points += 3) {
    const double length = metres_of(*depth++, scale);
    points[0] = length * rays[0], points[1] = length * rays[1], points[2] = length * rays[2];
  }
}

// Along a line of pixels on a plane, 1 / z changes evenly. If the image held ray length, its inverse over z does, and
// if it held an OpenGL buffer, z itself. For each of those two, returns by how much it wins the vote against z: the
// share of short lines that it makes much flatter, less 2.5 times the share that z does.
inline std::array<double, 2> votes_against_z(const double* points, size_t height, size_t width) {
  const size_t step = width / 32 + (width < 32), reach = 4 * step;
  const auto evens = [&](size_t pixel) {
    const double x = points[3 * pixel], y = points[3 * pixel + 1], z = points[3 * pixel + 2];
    return std::array<double, 3>{1 / z, std::sqrt(x * x + y * y + z * z) / (z * z), z};
  };
  std::array<double, 2> votes{};
  size_t lines = 0;
  const auto vote = [&](size_t pixel, size_t stride) {
    const auto before = evens(pixel - stride), middle = evens(pixel), after = evens(pixel + stride);
    const auto bend = [&](int kind) { return std::abs((before[kind] + after[kind]) / middle[kind] - 2) + 1e-7; };
    for (int kind : {1, 2}) votes[kind - 1] += (5 * bend(kind) < bend(0)) - 2.5 * (5 * bend(0) < bend(kind));
    ++lines;
  };
  for (size_t row = step / 2; row < height; row += step) {
    for (size_t column = step / 2; column < width; column += step) {
      if (column >= reach && column + reach < width) vote(row * width + column, reach);
      if (row >= reach && row + reach < height) vote(row * width + column, reach * width);
    }
  }
  return lines < 500 ? std::array<double, 2>{} : std::array<double, 2>{votes[0] / lines, votes[1] / lines};
}

}  // namespace pointuq
