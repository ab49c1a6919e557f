// The inner loops of the kernels, as one table of functions per instruction set.
#pragma once

#include <cstdint>

namespace pointuq {

// Every array that a loop sees is padded to a multiple of this length.
constexpr int kBlock = 32;

struct Columns {
  const float* x;
  const float* y;
  const float* z;
  int padded_size;
};

// The bounding box of each block of a cloud, padded to a multiple of 2 * kBlock boxes.
struct Boxes {
  Columns low, high;
};

// A layer's weights, in tiles of kTile outputs: int8 with each output's scale and sum, or else exact.
constexpr int kTile = 16, kTileRows = 4;
struct Product {
  int inputs, outputs;
  const int8_t* whole;
  const float *exact, *scales, *sums;
};

struct Loops {
  const char* name;
  // Lowers each gap to the squared distance from `point`, and returns the widest gap left.
  // `widest` holds each block's widest gap, so that blocks too far away to change are skipped.
  float (*shrink_gaps)(Columns cloud, Boxes boxes, const float* point, float* gaps, float* widest);
  // Writes the squared distances from `point`. minima[j] is the least of those at j mod kBlock.
  void (*measure)(Columns cloud, const float* point, float* distances, float* minima);
  // A bit for each of a block's values that equals `value`.
  uint32_t (*find)(const float* block, float value);
  // Writes the positions of the values in [0, limit], and returns how many there are. It may write kBlock more.
  int (*select)(const float* values, int padded_size, float limit, int32_t* positions);
  // For each of kBlock values, how many of the first `count` are smaller.
  void (*rank)(const float* values, int count, int32_t* ranks);
  // These add x times the weights to y. `scratch` holds kTileRows rows of x as bytes.
  void (*add_int8_product)(const Product& layer, const float* x, int rows, float* y, int8_t* scratch);
  void (*add_exact_product)(const Product& layer, const float* x, int rows, float* y, int8_t* scratch);
  // Adds to each row of y the maxima over its `k` neighbours among the rows of x.
  void (*add_maxima)(const float* x, int width, const int32_t* neighbours, int rows, int k, float* y);
};

extern const Loops kScalarLoops;
extern const Loops kAvx2Loops;
extern const Loops kAvx512Loops;
extern const Loops kNeonLoops;
extern const Loops kDotprodLoops;

}  // namespace pointuq
