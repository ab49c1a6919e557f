// The simulator's camera: which triangle each pixel sees.
#include <algorithm>

#include "cloud.hpp"
#include "scene.hpp"
#include "vector.hpp"

namespace pointuq::scene {

constexpr float kSlack = 0.01f;  // of a pixel. It closes the cracks that rounding leaves between triangles

Raster rasterise(const float* corners, int triangle_count, Pinhole camera, int height, int width) {
  if (height < 1 || width < 1) throw std::invalid_argument("an image needs a pixel");
  check_coordinates(corners, 3 * triangle_count, 1e6f);
  const float fx = camera.fx, fy = camera.fy, cx = camera.cx, cy = camera.cy;
  const size_t pixels = size_t(height) * width;
  Raster raster{std::vector<float>(pixels, kInfinity), std::vector<int32_t>(pixels, -1)};
  for (int triangle = 0; triangle < triangle_count; ++triangle) {
    const Vector a = Vector::at(corners, 3 * triangle), b = Vector::at(corners, 3 * triangle + 1),
                 c = Vector::at(corners, 3 * triangle + 2);
    // A ray meets the triangle if it is a positive mix of the corners. That needs no clipping.
    const float volume = a.dot((b - a).cross(c - a));
    if (volume == 0 || std::max({a.z, b.z, c.z}) <= 0) continue;
    const float sign = volume > 0 ? 1 : -1;
    const Vector p = b.cross(c - b) * sign, q = c.cross(a - c) * sign, r = a.cross(b - a) * sign;
    const Vector normal = (b - a).cross(c - a) * sign;
    const bool in_front = std::min({a.z, b.z, c.z}) > 1e-3f;
    const auto span = [&](float Vector::*axis, float focal, float centre, int size) {
      if (!in_front) return std::pair(0, size);
      const auto [low, high] = std::minmax({a.*axis / a.z, b.*axis / b.z, c.*axis / c.z});
      const auto within = [&](float pixel) { return int(std::clamp(pixel, 0.0f, float(size))); };
      return std::pair(within(low * focal + centre), within(high * focal + centre + 2));
    };
    const auto [left, right] = span(&Vector::x, fx, cx, width);
    const auto [top, bottom] = span(&Vector::y, fy, cy, height);
    for (int row = top; row < bottom; ++row) {
      float* depths = raster.depth.data() + size_t(row) * width;
      int32_t* seen = raster.triangles.data() + size_t(row) * width;
      // Along a row, each edge is a line that rules out the columns to one side of it.
      const Vector start{-cx / fx, (row - cy) / fy, 1};
      float first = left, last = right - 1;
      for (Vector edge : {p, q, r}) {
        const float value = edge.dot(start), slope = edge.x / fx;
        if (slope > 0) first = std::max(first, -value / slope - kSlack);
        if (slope < 0) last = std::min(last, -value / slope + kSlack);
        if (slope == 0 && value < 0) last = -1;
      }
      for (int column = int(std::ceil(std::min(first, float(width)))); column <= last; ++column) {
        const float depth = sign * volume / (normal.dot(start) + column * normal.x / fx);
        if ((depth > 0) & (depth < depths[column])) depths[column] = depth, seen[column] = triangle;
      }
    }
  }
  return raster;
}

}  // namespace pointuq::scene
