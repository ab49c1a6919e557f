// The loops of scene segmentation.
// Tables are row-major. Bad arguments throw std::invalid_argument.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "vector.hpp"

namespace pointuq::scene {

// From -1 to 1, and nearly in proportion up to `scale`.
inline float squashed(float length, float scale) { return length / (std::fabs(length) + scale); }
// Along the first three rows of a table.
inline Vector turned(const float* axes, Vector v) { return {v.dot(Vector::at(axes, 0)), v.dot(Vector::at(axes, 1)), v.dot(Vector::at(axes, 2))}; }

// ---- Whole frames: frame.cpp and raster.cpp

struct Pinhole {
  double fx, fy, cx, cy;
};

// The points of a frame that count: returns within a range of the origin, and inside a box.
struct Frame {
  const double* points;
  int size;
  std::array<double, 7> bounds;  // range, xmin, xmax, ymin, ymax, zmin, zmax
};

struct Sample {
  std::vector<int32_t> rows;
  double share;  // of the frame's points that it holds
  std::array<double, 3> middle{};
  std::vector<float> points{};  // measured from the middle
};

Sample sample_frame(Frame frame, int count);
// Much quicker, for points that are in a camera's order.
Sample sample_image(Frame frame, int count);

// A height map in a support's own axes.
struct HeightMap {
  const double* placing;  // 4 x 3: the three axes, then the origin
  const float* cells;     // each cell's level, and the least height above that level that counts
  int rows, columns;
  float cell, ceiling, slab;
};

struct Lifted {
  std::vector<int32_t> rows;
  std::vector<float> points;
};

// A point's relief is its height over its support, in which the least height that counts is kClearance.
constexpr int8_t kClearance = 16, kNoDepth = -128, kUnclaimed = 127;

// Gives the points that clear the surface. It writes the relief of those that are unclaimed and lie over it.
Lifted lift(Frame frame, HeightMap surface, int8_t* relief);

// Keeps the points that are above `highest` in relief, or whose colour is not their support's. Returns how many those are.
int drop_ripples(int32_t* rows, float* points, int size, const int8_t* relief, const uint8_t* contrasts, int pixels, float highest);

// The depth of the nearest surface in each direction from a sensor, or infinity where it saw none.
struct RangeImage {
  const float* depths;
  int height, width;
  const float* projection;  // 3 x 3: from a place relative to the sensor to (column, row, 1) times its depth

  // The cell that a place falls in, or -1, and its depth.
  std::pair<int, float> project(Vector place) const {
    const float depth = place.dot(Vector::at(projection, 2)), per_depth = 1 / depth;
    const float column = place.dot(Vector::at(projection, 0)) * per_depth, row = place.dot(Vector::at(projection, 1)) * per_depth;
    const bool inside = (depth > 0) & (column >= 0) & (column < width) & (row >= 0) & (row < height);
    return {int(inside ? row : 0.0f) * width + int(inside ? column : -1.0f), depth};
  }
};

struct Ranges {
  std::vector<float> depths;
  int width;
  std::array<float, 9> projection;
};

// Just wide enough for some boxes, which like the sensor are in the axes of `placing`. It reads every `step`th row and
// column of points that lie `columns` to a row.
Ranges range_image(const double* points, int size, int columns, int step, const double* placing, Vector sensor, const float* boxes,
                   int box_count, float side);

struct Raster {
  std::vector<float> depth;        // infinite where nothing is seen
  std::vector<int32_t> triangles;  // -1 there
};

Raster rasterise(const float* corners, int triangle_count, Pinhole camera, int height, int width);

// ---- Planes and supports: facets.cpp and height_map.cpp

constexpr int kFacetWidth = 10;

struct Facets {
  std::vector<int32_t> of_point;
  std::vector<float> table;
};

Facets facets(const float* points, int size, int most);

struct FacetedSample {
  const float* points;
  const int32_t* facet_of;
  int size;
  const float* facets;
  int facet_count;
  const uint8_t* rgb;  // may be null
};

// A convex outline is how far it reaches in each of these directions.
constexpr int kHeadings = 24;
using Reach = std::array<float, kHeadings>;
extern const struct Compass { Reach x, y; } kCompass;

struct Outline {
  Reach reach;
  std::array<float, 2 * kHeadings> corners;
};

// Of at least one place, seen along Z.
Outline outline_of(const std::vector<Vector>& places);

// How far outside an outline a place lies, by every `step`th direction. Negative is inside.
inline float overhang(const Reach& reach, Vector place, int step = 1) {
  float most = -1e30f;
  for (int i = 0; i < kHeadings; i += step) most = std::max(most, place.x * kCompass.x[i] + place.y * kCompass.y[i] - reach[i]);
  return most;
}

struct Tolerance {
  float least_cosine, distance, bend, gap;
};

struct Plane {
  std::array<float, 12> placing;  // two axes along it, its normal, and its centre
  std::vector<int32_t> facets;
  Reach reach;
  float deviation;
  int points;
};

// The connected flat surfaces among the facets that are `flat`.
std::vector<Plane> find_planes(FacetedSample sample, const bool* flat, Tolerance tolerance, int most_planes);

struct SupportLimits {
  float clearance, least_noise, overhang;
};

struct FittedSupport {
  std::vector<float> cells;  // as a HeightMap's
  int columns;
  float cell;
  Outline outline;
  std::array<float, 2> noise;  // a deviation, and its growth with the square of the range
  Vector colour;
  std::vector<int32_t> facets;
};

// A facet's tie is 2 if it is of the support's plane, 1 if it may be of the support, and else 0. The sensor is in the
// axes of `placing`.
FittedSupport fit_support(FacetedSample sample, const uint8_t* ties, const float* placing, Vector sensor, SupportLimits limits);

// ---- Voxels: grid.cpp and graph.cpp

struct Graph {
  const int32_t* pairs;
  int64_t pair_count;
  int size;
};

struct Voxels {
  std::vector<int32_t> of_point, counts, pairs;
  std::vector<float> centres, colours;
};

// `rgb` may be null. Otherwise point i has the colour rgb[rows[i]].
Voxels voxel_grid(const float* points, int size, float side, const uint8_t* rgb, const int32_t* rows);
std::vector<int32_t> close_pairs(const float* points, int size, float radius);
std::vector<int32_t> components(Graph graph);
std::vector<float> normals(const float* points, Graph graph, Vector sensor);

struct Surface {
  const float *centres, *normals, *colours;
  const int32_t* counts;
  Graph graph;
};

std::vector<int32_t> supervoxels(Surface surface, int fewest, int most);

// ---- Regions: tally.cpp, regions.cpp and objectness.cpp

constexpr int kSumWidth = 44, kBorderWidth = 16, kRegionWidth = 20, kPairWidth = 2 * kRegionWidth + 66;
constexpr int kObjectWidth = kRegionWidth + 31;

struct Tallies {
  std::vector<double> sums;
  std::vector<float> boxes, borders;
  std::vector<int32_t> pairs;
};

Tallies tally(Surface surface, const int32_t* labels, Vector sensor);

// Supervoxels, as `tally` gave them, and the region that each belongs to.
struct Regions {
  const double* sums;
  const float *boxes, *borders;
  Graph graph;
  const int32_t* labels;
};

struct View {
  Vector sensor, support_colour;
  float side, noise, noise_growth, has_colour;
  RangeImage ranges;
};

struct Pairs {
  std::vector<int32_t> pairs;
  std::vector<float> features;
};

std::vector<float> region_features(Regions regions, View view);
Pairs pair_features(Regions regions, View view, float reach);
// The pairs by which each region joins its likeliest larger neighbour, where that beats `least`.
std::vector<int32_t> best_pairs(Graph graph, const float* scores, float least);

// What surrounds the regions over one support, in its axes.
struct Context {
  Reach reach;
  const float* facets;  // of the whole frame: each one's place, its share of the points, and its area if it is flat
  int facet_count;
  const float* container;  // null, or 5 x 3: a tote's axes, the middle of its rim, and half its sides
  bool has_support, is_main;
  float level;
};

struct Judged {
  std::vector<int32_t> labels;
  std::vector<float> features;
};

// Of those of `count` regions that have at least the `smallest` number of voxels.
Judged object_features(Regions regions, View view, const Context& context, const float* doubts, int count, int smallest);

// ---- Objects: cut_outs.cpp and completion.cpp

struct Groups {
  std::vector<int32_t> rows, ends;
  std::vector<float> boxes;
};

// Row i lies in voxel `voxels[i]`, and each voxel has a centre and a label.
Groups group_rows(const int32_t* rows, const int32_t* voxels, int size, const float* centres, const int32_t* labels,
                  int voxel_count);

// Copies these rows of a frame's points, and of its colours unless they are null.
void gather_rows(const double* points, const uint8_t* rgb, int size, const int64_t* rows, size_t count, double* own, uint8_t* own_rgb);

struct Silhouette {
  std::vector<uint8_t> mask;
  int top, left, width;
};

// The mask of some pixels, in a window whose margin is one pixel and this share of their longer side.
Silhouette silhouette(const int64_t* pixels, size_t count, int height, int width, double margin);

// A colour image, and what is known of each pixel.
struct ReliefImage {
  const uint8_t* rgb;
  const int8_t* relief;  // as `lift` left it
  int16_t* owners;       // its segment, or -1
  int height, width;
};

struct Completed {
  std::vector<int32_t> rows, holes;  // with depth and in order, and without
};

// Gives a segment the free pixels that are its own, and marks them in `owners`: level ones that it encloses, both in the
// image and seen from above, and ones without depth that have its colours rather than those `margin` pixels away.
Completed complete(ReliefImage image, const double* points, const double* placing, const int32_t* pixels, int size, int margin);

// ---- Colour on a support: blobs.cpp

// In an image of contrasts, black on a plain white support is kFull, and a step of kEdge is the least that is an edge.
constexpr int kFull = 128, kEdge = 30;

// Each pixel's contrast with the support near it. It is scaled down where need be, so that an edge is `grain` times the
// support's own mean contrast. Far from any support it is half an edge.
std::vector<uint8_t> support_contrasts(ReliefImage image, float grain);

struct BlobLimits {
  float relief;  // the most, in clearances
  int fewest_pixels;
  int step;  // in pixels: wider than an edge's blur
};

// Connected pixels that belong to no segment, and whose colour is not their support's.
struct Blob {
  std::vector<int32_t> pixels;
  int32_t inner_pixel = 0;      // the middle of its longest run
  float length = 0, width = 0;  // in pixels. The width is that of its strokes
  float edge = 0;               // the mean contrast across its outline, which is low round a soft shadow
  float rise = 0, noise = 0;    // in clearances: its mean height over the support round it, and that support's deviation
  float holes = 0;              // the share of it that has no depth, less that share round it
  float cut_off = 0;            // the share of its outline that meets neither the support nor a segment
  float contact = 0;            // and the share that meets its `neighbour`
  int32_t neighbour = -1;       // the segment that it touches most
};

std::vector<Blob> find_blobs(ReliefImage image, const uint8_t* contrasts, BlobLimits limits);

// ---- Boxes: boxes.cpp

// The centre, the extents, and the 3 x 3 rotation.
std::array<double, 15> upright_box(const double* points, int size, const double* up);

}  // namespace pointuq::scene
