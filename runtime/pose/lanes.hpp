// The inner loops of fitting. Each lane of a vector follows a pose of its own over the same points, so no loop sums
// across lanes, and every instruction set gives the same bits. Only plain data crosses this boundary.
#pragma once

#include <cstdint>

namespace pointuq {

// A small disc of a surface, as two aligned groups of four floats.
struct alignas(32) Surfel {
  float point[4], normal[4];
};

// Its opponent colour. `shade` is that colour along the axis on which the model's colours vary most.
struct alignas(32) Paint {
  float colour[4], slope[3], shade;
};

constexpr int kPartnered = 256;
constexpr int kFacings = 6;  // +X, -X, +Y, -Y, +Z and -Z

// For each facing and cell, the row of the nearest surfel that faces that way. A look-up replaces a search.
struct Grid {
  const uint16_t* nearest;
  float low[3], cell;
  int size[3];
};

// The distance to the surface along each line of sight, in a stereographic projection. Infinity is no return.
struct Ranges {
  const float* own;
  const float* nearest;  // the least of each cell and its four neighbours
  float eye[3], axes[3][3], low[2], cell;
  int width, height;
};

// One object and one model. The object's side is centred on the object, and the model's side on the model.
struct Problem {
  const Surfel* samples;
  const Paint* sample_paints;  // null if either side has no colour
  const uint8_t* partners;     // of the first kPartnered samples: the nearest of those before it
  const Ranges* scene;         // null if no camera saw the object
  float support[4];            // the plane that it stands on, or zeros
  float radius, tolerance;

  const Surfel* surfels;
  const Paint* paints;
  const Surfel* probes;  // of which any first few are spread evenly
  Grid grid;
  float shade_axis[3];
  const Ranges* sightings;  // that the model was made from. A whole model has none
  int sighting_count;
  float depth;  // how far behind a sighting's surface the object may reach
};

// Shares run from 0 to 1.
struct Measures {
  float explained;  // of the object's points: on the model
  float unseen;     // of the object's points: where the model has not looked
  float confirmed;  // of the model's near side: at the measured depth
  float floating;   // of the model's near side: in front of the measured depth, where the camera saw nothing
  float sunk;       // of the model: under the support
  float pattern;    // the correlation of the colours of the explained points with the model's, from -1 to 1
  float detail;     // the same for the differences between neighbours, which chance and shading seldom give
  float contrast;   // the deviation of the colours, on the side on which they vary more
  float tint;       // the distance between the two mean hues, from 0 to 1
};

struct Hypothesis {
  float rotation[3][3], translation[3];  // from the object to the model
  Measures measures;
  float score;
};

struct Pass {
  int points, steps, probes;
  float gate;    // points much farther than this from the model do not count
  float pull;    // the weight of point-to-point distances, which keep a face from sliding over its edge
  float colour;  // the weight of colour in the steps
};

struct PoseLoops {
  const char* name;
  // Takes the steps of point-to-plane ICP from each hypothesis, and then measures it.
  void (*advance)(const Problem& problem, const Pass& pass, Hypothesis* hypotheses, int count);
};

extern const PoseLoops kPortablePoseLoops;
extern const PoseLoops kAvx2PoseLoops;
extern const PoseLoops kAvx512PoseLoops;

}  // namespace pointuq
