// What a model and a target share in reading a surface from points.
#pragma once

#include "../colour.hpp"
#include "pose.hpp"

namespace pointuq {

Place mean_of(const double* points, int size);

// The unit vector along which the moments are greatest.
Vector widest_axis(const Moments& moments);

// For a distant camera `towards` which this vector points: whether each of the points, which lie within `radius` of the
// origin, is the nearest on its line of sight or within `slack` of that.
std::vector<uint8_t> unhidden(const std::vector<Vector>& points, Vector towards, float radius, float pixel, float slack);

inline Vector colour_at(const uint8_t* rgb, size_t row) { return {float(rgb[3 * row]), float(rgb[3 * row + 1]), float(rgb[3 * row + 2])}; }

inline Surfel surfel_of(Vector point, Vector normal) { return {{point.x, point.y, point.z, 0}, {normal.x, normal.y, normal.z, 0}}; }

inline Paint paint_of(Vector rgb_sum, float count) {
  Paint paint{};
  put(opponent_colour(rgb_sum.x, rgb_sum.y, rgb_sum.z, count), paint.colour);
  return paint;
}

}  // namespace pointuq
