// The loops of scene segmentation.
// Tables are row-major. Bad arguments throw std::invalid_argument.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "vector.hpp"

namespace pointuq {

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
};

Sample sample_frame(Frame frame, int count);

// A height map in a support's own axes.
struct Ground {
  const double* placing;  // 4 x 3: the three axes, then the origin
  const float* cells;     // each cell's level, and the least height above that level that counts
  int rows, columns;
  float cell, ceiling, slab;
};

struct Lifted {
  std::vector<int32_t> rows;
  std::vector<float> points;
};

Lifted lift(Frame frame, Ground ground, bool* claimed);

struct Raster {
  std::vector<float> depth;        // infinite where nothing is seen
  std::vector<int32_t> triangles;  // -1 there
};

Raster rasterise(const float* corners, int triangle_count, Pinhole camera, int height, int width);

// ---- Planes: facets.cpp

constexpr int kFacetWidth = 10;

struct Facets {
  std::vector<int32_t> of_point;
  std::vector<float> table;
};

Facets facets(const float* points, int size, int most);

struct Tolerance {
  float least_cosine, distance, bend;
};

// Each facet's plane, or -1.
std::vector<int32_t> coplanar(const float* facets, int size, Tolerance tolerance, int most_planes);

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

// ---- Regions: regions.cpp

constexpr int kSumWidth = 28, kBorderWidth = 8, kRegionWidth = 18, kPairWidth = 2 * kRegionWidth + 45;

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
  Vector sensor, ground_colour;
  float side, noise, noise_growth, has_colour;
};

struct Pairs {
  std::vector<int32_t> pairs;
  std::vector<float> features;
};

std::vector<float> region_features(Regions regions, View view);
Pairs pair_features(Regions regions, View view, float reach);
std::vector<int32_t> join_best(Graph graph, const float* scores, float least);

// ---- Objects: outlines.cpp

struct Groups {
  std::vector<int32_t> rows, ends;
  std::vector<float> boxes;
};

// Row i lies in voxel `voxels[i]`, and each voxel has a centre and a label.
Groups group_rows(const int32_t* rows, const int32_t* voxels, int size, const float* centres, const int32_t* labels,
                  int voxel_count);

struct Image {
  const double* points;
  const uint8_t* rgb;
  const bool* taken;
  int height, width;
};

struct Outline {
  std::vector<int64_t> rows, pixels;
};

Outline flood(Image image, const int32_t* seeds, int seed_count, const double* placing, const float* box, int margin);

// The centre, the extents, and the 3 x 3 rotation.
std::array<double, 15> upright_box(const double* points, int size, const double* up);

}  // namespace pointuq
