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

class Keyframe {
 public:
  // `origins` has each pixel's object, or kBackground. A lens may distort: the pinhole only lays out the grid.
  Keyframe(const Image& image, const uint8_t* origins, Pinhole camera, Tolerances tolerances);

  // Point-to-plane ICP with projective association. What the scene leaves open stays as it was guessed.
  Motion align(const Image& image, Motion guess) const;

  Origin origin_of(const double* point, const Motion& motion) const;

  // Of a coarse grid of pixels: how many have each origin, and how many of those have changed colour.
  struct Changes {
    std::array<int, 256> seen{}, recoloured{};
    std::vector<int32_t> intrusions;  // a pixel of each block of 2 x 2 that has arrived, or has changed colour on a support
  };
  Changes compare(const Image& image, const Motion& motion, const std::vector<Slab>& supports) const;

  // An object's pixels in a later frame, in order. It grows over the revealed surface that continues its own.
  struct Carried {
    std::vector<int64_t> rows, holes;  // with depth, and without
    int found = 0;                     // of both: those that had depth in the keyframe
  };
  using Window = std::array<int, 4>;  // left, top, right and bottom, the last two excluded
  std::vector<Carried> carry(const Image& image, const Motion& motion, const std::vector<Slab>& supports, const std::vector<Window>& windows) const;

 private:
  struct Cell {
    Vector point;  // at infinity, without depth
    uint8_t rgb[3], origin;
  };

  int cell_of(Vector point, float offset) const;
  float tolerance(Vector point) const { return tolerances_.near + tolerances_.by_range * point.z * point.z; }
  Origin origin_of(Vector point, int cell) const;
  bool has_colour(const uint8_t* rgb, int cell, float tolerance) const;
  void check(const Image& image) const;

  Pinhole camera_;
  Tolerances tolerances_;
  int height_, width_, step_, rows_, columns_;  // `step_` pixels make a cell's side
  bool in_colour_;
  std::vector<Cell> cells_;
};

}  // namespace pointuq
