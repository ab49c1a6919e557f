// From the objects of a frame to what the model reads of them.
#pragma once

#include <cstdint>
#include <vector>

#include "loops.hpp"

namespace pointuq {

// Part of a colour image, and which of its pixels are the object's.
struct Crop {
  const uint8_t* pixels = nullptr;
  const bool* mask = nullptr;
  int height = 0, width = 0;
  double pitch = 0;  // a pixel's side at a depth of one metre, or 0 if the camera is not known
};

struct Object {
  const double* points;
  int size;
  const uint8_t* rgb;  // of each point, or null
  Crop crop;           // empty, if it was not cut from an image
};

// A model's preprocessing.
struct Layout {
  int fewest_points, most_points, samples;
  std::vector<int> centres;
  int neighbours;
  bool turn, patches;
};

// Each table has a row for each object. One with too few points, or no extent, keeps zeros for its shape.
struct Prepared {
  std::vector<float> centres, patches;
  std::vector<std::vector<int32_t>> neighbours;  // for each level but the first
  std::vector<double> variances;
  std::vector<float> colours, outlines, breadths;
};

Prepared prepare(const std::vector<Object>& objects, const Layout& layout, int threads, const Loops& loops);

// These write into a cue of zeros, and leave it so if there is nothing to describe.
constexpr int kColourWidth = 9 * 9 * 5, kOutlineWidth = 13, kBreadthWidth = 2;
void colour_histogram(const uint8_t* rgb, const std::vector<int32_t>& rows, float* cue);
void describe_appearance(const Object& object, const std::vector<int32_t>& hash_order, float* colour, float* outline, float* breadth);

// Of the rows that hold a return: how far each lies from their median along the three axes.
std::vector<double> distances_from_median(const double* points, int size);

}  // namespace pointuq
