// Points are taken a batch at a time, with an array for each coordinate. Every loop over a batch is plain enough for the
// compiler to vectorise, but for those that only fetch from the cells.
#pragma once

#include <algorithm>
#include <cstring>

#include "../simd.hpp"
#include "keyframe.hpp"

namespace pointuq {

constexpr int kBatch = 256;
constexpr int kBorder = 2;  // of empty cells, so that every cell in use has neighbours
constexpr float kFar = 1 << 30;  // the depth of an empty cell

// One without a return is (0, 0, 0).
struct Batch {
  float x[kBatch], y[kBatch], z[kBatch];
  int count = 0;

  Vector operator[](int i) const { return {x[i], y[i], z[i]}; }
  void set(int i, Vector v) { x[i] = v.x, y[i] = v.y, z[i] = v.z; }
};

template <class To, class From>
To as(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

inline float depth_of(int32_t cell) { return as<float>(cell & ~255); }

// With an `offset` of a half, the nearest cell. With none, the first of the four round it. Out of view, it is cell 0.
struct Place {
  int row, column;
  float down, across;  // with their fractions

  Place(Vector point, Pinhole camera, int rows, int columns, float offset) {
    const float scale = 1 / point.z;
    across = camera.fx * point.x * scale + (camera.cx + offset), down = camera.fy * point.y * scale + (camera.cy + offset);
    const bool is_inside = (point.z > 0) & (across >= 1) & (across < columns - 2) & (down >= 1) & (down < rows - 2);
    row = int(is_inside ? down : 0), column = int(is_inside ? across : 0);
  }
};

// `grid` has a batch for each row of a coarse grid of the later frame's pixels.
Motion align(const Cells& cells, const std::vector<Batch>& grid, Motion guess);

}  // namespace pointuq
