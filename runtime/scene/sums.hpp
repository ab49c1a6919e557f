// The tables that `tally` writes, and that the features of regions are read from.
#pragma once

#include "numbering.hpp"
#include "scene.hpp"

namespace pointuq::scene {

// Columns of the sums over a region's voxels. A normal's horizontal part, turned by a right angle, is its "tangent".
enum Sum {
  kCount = 0, kPlace = 1, kSquares = 4, kProducts = 7, kNormal = 10, kOutward = 13, kColour = 14, kLightSquare = 17,
  kHueSquare = 18, kFacing = 19, kFill = 20, kTangents = 21, kTangentMoment = 24, kMomentSquare = 26, kUpward = 27,
  kPalette = 28
};
// Columns of the sums over the pairs of voxels across a border.
enum Border {
  kLength, kConcavity, kAgreement, kColourStep, kAlongSight, kLeastFacing, kLeastFill, kHeight,
  kCreases, kColourEdges, kDarkest,
  // These compare the two supervoxels, which a camera's blur and noise affect less than two voxels.
  kWideConcavity, kWideAgreement, kWideStep, kWideColourStep, kWideHueStep
};

using Sums = std::array<double, kSumWidth>;
using BorderSums = std::array<float, kBorderWidth>;

inline int label_count(const int32_t* labels, int size) {
  check_rows(labels, size, size);
  return size ? *std::max_element(labels, labels + size) + 1 : 0;
}

inline Vector mean_of(const double* sums, int column) {
  return Vector{float(sums[column]), float(sums[column + 1]), float(sums[column + 2])} * float(1 / sums[kCount]);
}

// Sums for each pair of labels.
class Borders {
 public:
  explicit Borders(size_t expected) : numbers_(expected) { sums.reserve(expected); }
  std::vector<BorderSums> sums;

  BorderSums& between(int32_t a, int32_t b) {
    const size_t number = numbers_.add(uint64_t(std::min(a, b)) << 32 | uint32_t(std::max(a, b)));
    if (number == sums.size()) sums.emplace_back();
    return sums[number];
  }

  std::pair<int32_t, int32_t> pair(size_t number) const { return {numbers_.keys[number] >> 32, int32_t(numbers_.keys[number])}; }

 private:
  Numbering numbers_;
};

}  // namespace pointuq::scene
