// Aligning views of one object with each other, by depth and colour.
//
// Two views overlap only in part. ICP on nearest points drags a round thing towards the pose in which they overlap most,
// so here a point is paired with the pixel that it projects to, and with nothing where the other camera saw nothing.
#pragma once

#include <array>
#include <vector>

#include "../vector.hpp"

namespace pointuq {

struct Rigid {
  Vector x, y, z, shift;  // the columns

  Vector turned(Vector v) const { return x * v.x + y * v.y + z * v.z; }
  Vector turned_back(Vector v) const { return {x.dot(v), y.dot(v), z.dot(v)}; }
  Vector operator*(Vector v) const { return turned(v) + shift; }
  Rigid operator*(const Rigid& o) const { return {turned(o.x), turned(o.y), turned(o.z), *this * o.shift}; }
  Rigid inverse() const { return {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}, turned_back(shift) * -1}; }
};

// A small, smoothed image of an object, in the frame of a camera at the origin that looks at it along Z.
struct View {
  struct Pixel {
    Vector point, normal;  // Z is 0 where nothing was seen
    Vector rgb, colour;    // the second is an opponent colour
    Vector detail;         // the colour less that of its surroundings, which takes out most of the shading
    float trust = 0;       // in the colour. At an edge it is often the background's
    float nearest = 0;     // the least depth of it and its neighbours
    Vector outside;        // the way to the nearest pixel of the object, in pixels

    bool is_seen() const { return point.z > 0; }
  };

  // About `wanted` pixels show the object, or fewer if it has few points.
  View(const float* points, const uint8_t* rgb, int count, int wanted);

  int width, height;
  float step, left, top;  // a pixel's side and the first one's middle, as tangents
  std::vector<Pixel> pixels;
  std::vector<Pixel> samples;  // any first few are spread evenly. There are none if the points form no surface
  Vector centre;
  float radius = 0, contrast = 0;  // root mean squares: of the samples about the centre, and of their detail
};

struct PlacedView {
  const View* view;
  Rigid pose;
};

// How a view in some pose agrees with others. Shares run from 0 to 1.
struct Agreement {
  float overlap;   // the share of it that lies on one of the others
  float floating;  // the share of it, or of them, that lies in front of what another camera measured
  float beyond;    // its share outside their outlines
  float short_of;  // their share outside its outline
  float detail;    // the correlation of their fine colours where they overlap. Plain things have 0
  float clash;     // the share of the overlap whose colours differ
};

struct Aligning {
  int samples, steps;
  int partners, witnesses;  // of the other views: how many guide the steps, and how many judge the result
  float reach;      // metres within which points are paired at first. It narrows to the tolerance
  float tolerance;  // metres that noise moves a point
  float colour, outline;  // their weights beside depth
};

// Improves the `pose` of a view among the others, and says how well they then agree.
Agreement align(const View& view, Rigid& pose, const std::vector<PlacedView>& others, const Aligning& aligning);

}  // namespace pointuq
