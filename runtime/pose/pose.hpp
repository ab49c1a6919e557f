// Fitting a model of an object to what a camera saw of it. Lengths are in metres, and points are rows of three.
// Bad arguments throw std::invalid_argument.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../vector.hpp"
#include "lanes.hpp"

namespace pointuq {

using Place = std::array<double, 3>;  // far from the origin a float is too coarse, so all else is relative to one

inline Vector vector_of(const float* v) { return {v[0], v[1], v[2]}; }
inline Vector between(const Place& from, const double* to) { return {float(to[0] - from[0]), float(to[1] - from[1]), float(to[2] - from[2])}; }
inline void put(Vector v, float* to) { to[0] = v.x, to[1] = v.y, to[2] = v.z; }

// Right-handed axes, of which the last is the unit vector `forward`.
std::array<Vector, 3> axes_along(Vector forward);
// One of `count` unit vectors that are spread evenly: a Fibonacci lattice.
Vector on_sphere(int index, int count);

// What a camera at `eye` measured along each line of sight. The points need not be organised, and may hold non-returns.
class RangeImage {
 public:
  RangeImage(const double* points, int size, Place eye);
  Ranges relative_to(const Place& origin) const;
  // The share of its points that lie behind others. One camera cannot have seen many such.
  float hidden_share(const double* points, int size, float margin) const;

 private:
  Place eye_;
  Ranges layout_{};
  std::vector<float> own_, nearest_;
};

// The unit normal of the plane through each point's `neighbours` nearest. Its sign is arbitrary.
std::vector<float> estimate_normals(const float* points, int size, int neighbours);

// For each point, how often its normal's side and its other side show, to cameras all round.
std::vector<float> exposure(const float* points, const float* normals, int size);

// An object as one camera saw it, reduced to smoothed samples of which any first few are spread evenly.
struct Target {
  // Normals face the `eye`. Without one, the object is whole, and they face away from its middle unless they are given.
  Target(const double* points, const uint8_t* rgb, const float* normals, int size, std::optional<Place> eye, int count);

  Place centre;
  std::optional<Place> eye;
  float radius;  // the root mean square
  std::vector<Surfel> samples;
  std::vector<Paint> paints;  // empty without colour
  std::vector<uint8_t> partners;
};

// A surface at one resolution, with the grid that finds its nearest point.
struct Level {
  Grid grid() const;
  int nearest(Vector point, Vector normal) const;
  size_t bytes() const;

  float cell;
  std::vector<Surfel> surfels;
  std::vector<Paint> paints;  // empty without colour
  Vector shade_axis, low;
  std::array<int, 3> size;
  std::vector<uint16_t> table;
};

struct Model : Level {
  // `cells` is how many span its diameter. `sightings` are what a partial model was made from, in its frame.
  Model(const double* points, const float* normals, const uint8_t* rgb, int size, int cells, int viewpoints,
        std::vector<std::shared_ptr<const RangeImage>> sightings);

  // Whether a point lies within `reach` of the side of the surface that faces the `eye`.
  bool holds(Vector point, Vector eye, float reach) const;
  size_t bytes() const;

  struct Viewpoint {
    Vector towards, middle;  // to the camera, and the middle of what that sees
    float radius;
  };

  Place centre;
  float diameter;
  Moments spread;  // of the surfels about the centre
  std::vector<Surfel> probes;
  std::vector<Viewpoint> viewpoints;
  std::vector<std::shared_ptr<const RangeImage>> sightings;

  Level coarse;  // for the rough stages, as it fits a core's nearest cache
};

// What else is known of where an object is.
struct Surroundings {
  const RangeImage* depth = nullptr;
  std::array<double, 4> support{};  // a point x is over it where (x, 1) times this is positive
  float tolerance = 0;              // how far noise moves a sample
};

// One round of a search. Each is dearer for a pose than the one before, and is given fewer.
struct Stage {
  int points, steps, probes;
  float reach;  // as a share of the object's radius. The gate is this or the tolerance, whichever is more
  float pull, colour;
  int keep;   // for each team. With 0, all stay, in their order
  float lag;  // poses that score this much less than the best are dropped too. Team 0 need only keep up with its own
};

struct Fit {
  std::array<double, 16> pose;  // from the model to the object
  Measures measures;
  float score;
};

const std::vector<const PoseLoops*>& pose_instruction_sets();

// Poses that show the object each of the model's viewpoints, at `turns` angles about the line of sight.
std::vector<Hypothesis> starts_all_round(const Model& model, const Target& target, int turns);
std::vector<Hypothesis> starts_at(const Model& model, const Target& target, const double* poses, int count);

// The distinct poses that are left after the last stage, best first. A score is the measures times the `weights`.
std::vector<Fit> fit(const Model& model, const Target& target, const Surroundings& surroundings, std::vector<Hypothesis> starts,
                     const std::vector<Stage>& stages, const Measures& weights, const PoseLoops& loops);

// One model, and one way in which an object may have been seen. The pieces of one class are a team.
struct Contender {
  const Model* model;
  const Target* target;
  Surroundings surroundings;
  int team;
  std::vector<Hypothesis> poses;
};

// As `fit`, for each contender, but they compete for each stage's places, and some may be left with no pose.
std::vector<std::vector<Fit>> race(std::vector<Contender> contenders, const std::vector<Stage>& stages, const Measures& weights, const PoseLoops& loops);

// What tells a model's own object from a stranger that it fits. Colours are opponent colours.
struct Inspection {
  float astray;    // the share of the object that lies farther from the model than noise or a dent would put it
  float print;     // the correlation of the two sets of colours, less what the lie of the surface explains
  float contrast;  // the deviation of what is left of them, on the side on which it is greater
  float hue;       // the cosine between their hues, point by point, from -1 to 1. Grey things have 0
  float hues;      // the deviation of the hues, on the side on which it is greater
};

// `pose` is a 4 x 4 matrix from the model to the object.
Inspection inspect(const Model& model, const Target& target, const double* pose, float tolerance);

}  // namespace pointuq
