// Aligning views of one object with each other, by depth and colour.
//
// Two views overlap only in part. ICP on nearest points drags a round thing towards the pose in which they overlap most,
// so here a point is paired with the pixel that it projects to, and with nothing where the other camera saw nothing.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "quads.hpp"

namespace pointuq {

constexpr float kDegree = 0.017453292f;

inline float degrees_of(float cosine) { return std::acos(std::clamp(cosine, -1.0f, 1.0f)) / kDegree; }

struct Rigid {
  Vector x, y, z, shift;  // the columns

  // By twice the arc tangent of the length of `half`, about a line along it.
  static Rigid turn(Vector half, Vector through) {
    const auto turned = [&](Vector v) { return v + half.cross(v + half.cross(v)) * (2 / (1 + half.dot(half))); };
    return {turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1}), through - turned(through)};
  }

  Vector turned(Vector v) const { return x * v.x + y * v.y + z * v.z; }
  Vector turned_back(Vector v) const { return {x.dot(v), y.dot(v), z.dot(v)}; }
  Vector operator*(Vector v) const { return turned(v) + shift; }
  Rigid operator*(const Rigid& o) const { return {turned(o.x), turned(o.y), turned(o.z), *this * o.shift}; }
  Rigid inverse() const { return {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}, turned_back(shift) * -1}; }
};

// A small, smoothed image of an object, in the frame of a camera at the origin that looks at it along Z.
struct View {
  static constexpr int kSamples = 160;

  struct alignas(64) Pixel {
    Quad plane;   // the normal, and its product with the point
    Quad edge;    // the way to the object in pixels, across and down; the trust; the least depth of it and its neighbours
    Quad colour;  // an opponent colour
    Quad detail;  // the colour less that of its surroundings, which takes out most of the shading
  };

  struct Samples {
    Vectors point, normal, colour, detail;
    Quad trust;  // in the colour. At an edge it is often the background's. It is 0 where nothing was seen
  };

  struct Surfel {
    Vector point, normal, rgb;
  };

  // The camera stood at `eye`. About `wanted` pixels show the object, or fewer if it has few points.
  View(const double* points, const uint8_t* rgb, int count, const std::array<double, 3>& eye, int wanted);

  std::array<double, 3> eye;
  Rigid camera;  // to the axes of the points. The shift to the eye may be too long for single precision
  int width = 0, height = 0;
  float step = 0, left = 0, top = 0;  // a pixel's side and the first one's middle, as tangents
  std::vector<Pixel> pixels;
  std::vector<Surfel> surface;   // of the pixels that show it
  std::vector<Samples> samples;  // any first few are spread evenly. There are none if the points form no surface
  Vector centre;
  float radius = 0, contrast = 0;  // root mean squares: of the surface about the centre, and of its detail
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
  float print;     // the same, as far as they were seen from different sides. A highlight stays with the lamp
  float clash;     // the share of the overlap whose colours differ
};

// `config/joining.py` explains the fields of these two.
struct Round {
  int samples, steps, partners, witnesses;
  float reach, colour;
  int keep;
  float lag;
};

struct Rules {
  float outline, same_angle, turned_angle, nudge, noise_share;
  float upright_bonus, upright_angle, still_bonus, still_angle, still_shift;
  int spins;
  Agreement weights;
};

// A view, and those that it is to be placed among.
struct Aligning {
  const View& view;
  std::vector<PlacedView> others;
  float tolerance;  // metres that noise moves a point
  Rules rules;
  std::optional<std::array<Vector, 2>> ups;  // its own and theirs
  std::optional<Rigid> still;                // its pose if the object stood still
};

struct Alignment {
  Rigid pose;
  Agreement agreement{};
  float score = 0;
  float conflict = 0;    // what its shape took from the score
  float loss = 0;        // the same, with its colours
  float difference = 0;  // from the best, in degrees. A shift counts as the turn that moves the view's points as far
};

using Alignments = std::vector<Alignment>;

// Takes a round's steps from the pose, and says how well the views then agree.
Agreement improve(const Aligning& aligning, const Round& round, Rigid& pose);

// One round from each start.
Alignments align(const Aligning& aligning, const Round& round, Alignments starts);

// From the starts, and from spins of the best about a line, between which only colour or a handle can choose.
Alignments explore(const Aligning& aligning, const std::array<Round, 3>& rounds, Alignments starts, Vector axis, Vector through);

}  // namespace pointuq
