// PatchNet and AAE in int8. A general runtime spends longer between the steps of so small a network than in them.
//
// No row depends on another's values, and every instruction set gives the same bits.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "../loops.hpp"

namespace pointuq {

struct Table {
  int rows = 0, width = 0;
  std::vector<float> values;

  Table() = default;
  Table(int rows, int width) : rows(rows), width(width), values(size_t(rows) * width) {}
  float* operator[](size_t row) { return values.data() + row * width; }
  const float* operator[](size_t row) const { return values.data() + row * width; }
};

// A linear layer, from (inputs, outputs) weights. int8 ones come with a scale for each output.
class Layer {
 public:
  Layer(const int8_t* weights, int inputs, std::vector<float> scales, std::vector<float> bias);
  Layer(const float* weights, int inputs, std::vector<float> bias);

  Table operator()(const float* x, int rows, int width, const Loops& loops) const;
  Table operator()(const Table& x, const Loops& loops) const { return (*this)(x[0], x.rows, x.width, loops); }
  // Adds the products of the first y.rows of `x`, without the bias.
  void add_to(Table& y, const float* x, int width, const Loops& loops) const;

 private:
  int inputs_;
  std::vector<int8_t> whole_;
  std::vector<float> exact_, scales_, sums_, bias_;
};

// The graph's inputs, for `count` objects. Level 0 is the centres, and each deeper one has (size, k) neighbours.
struct Grouped {
  struct Level {
    const int32_t* neighbours;
    int size, k;
  };
  int count, size;
  const float *centres, *patches;
  std::vector<Level> levels;
};

struct Embeddings {
  Table features, descriptors;
};

// The layers have the names that export/native.py gives them.
struct PatchNet {
  std::map<std::string, Layer> layers;
  int heads;

  Embeddings run(const Grouped& objects, int threads, const Loops& loops) const;
};

}  // namespace pointuq
