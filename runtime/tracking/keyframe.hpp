// A frame that has been segmented, against which later frames of the same camera are registered and checked.
// Lengths are in metres. Bad arguments throw std::invalid_argument.
#pragma once

#include <array>
#include <vector>

#include "../vector.hpp"

namespace pointuq {

// What a keyframe knows of a point. Below these are the numbers of its objects.
enum Origin : uint8_t {
  kBackground = 252,  // it was there, as no object's
  kRevealed,          // it was hidden, out of view or without depth
  kArrived,           // the camera saw through its place
  kNoReturn,
};

struct Image {
  const double* points;
  const uint8_t* rgb;  // may be null
  int height, width;
};

struct Pinhole {
  float fx, fy, cx, cy;
};

struct Tolerances {
  float near, by_range;  // two points are of one surface within near + by_range * z^2
  float colour;          // between two colours' shares of red, green and blue, summed

  float at(float z) const { return near + by_range * z * z; }
};

// From a later frame to the keyframe.
struct Motion {
  Vector rows[3], shift;

  Vector turn(Vector v) const { return {rows[0].dot(v), rows[1].dot(v), rows[2].dot(v)}; }
  Vector operator()(Vector v) const { return turn(v) + shift; }
};

// A support, as the slab in which its own points lie.
struct Slab {
  Vector normal;
  float offset, thickness;
};

// What a keyframe saw along a grid of rays, with a border of empty cells.
struct Cells {
  Pinhole camera;  // to columns and rows of cells
  Tolerances tolerances;
  int rows, columns;
  std::vector<int32_t> depths;   // a float's bits, of which the lowest eight hold the origin. One load fetches both
  std::vector<float> clear;      // the depth to which all of the 4 x 4 rays round it were free
  std::vector<int32_t> colours;  // a byte for each channel. Empty without colour
  std::vector<Slab> supports;
};

class Keyframe {
 public:
  // `origins` has each pixel's object, or kBackground. A lens may distort: the pinhole only lays out the grid.
  Keyframe(const Image& image, const uint8_t* origins, Pinhole camera, Tolerances tolerances, std::vector<Slab> supports);

  std::vector<uint8_t> origins_of(const double* points, int count, const Motion& motion) const;

  // Registers a later frame by point-to-plane ICP, in which what the scene leaves open stays as it was guessed.
  // Then, of a coarse grid of pixels: how many have each origin, and how many of those have changed colour.
  struct Changes {
    Motion motion;
    std::array<int, 256> seen{}, recoloured{};
    std::vector<int32_t> intrusions;  // a pixel and its origin, for each block of 2 x 2 that has arrived or has changed colour on a support
  };
  Changes compare(const Image& image, const Motion& guess) const;

  // An object's pixels in a later frame, in order. It grows over the revealed surface that continues its own.
  struct Carried {
    std::vector<int64_t> rows, holes;  // with depth, and without
    int found = 0;                     // of both: those that had depth in the keyframe
  };
  using Window = std::array<int, 4>;  // left, top, right and bottom, the last two excluded
  std::vector<Carried> carry(const Image& image, const Motion& motion, const std::vector<Window>& windows) const;

 private:
  void check(const Image& image) const;

  Pinhole camera_;
  int height_, width_, step_;  // `step_` pixels make a cell's side
  Cells cells_;
};

}  // namespace pointuq
