#include <algorithm>
#include <stdexcept>

#include "patchnet.hpp"

namespace pointuq {
namespace {

// In the order that the loops read them: by tile of outputs, then by `depth` inputs at a time.
template <class T>
std::vector<T> tiled(const T* weights, size_t inputs, size_t outputs, size_t depth) {
  if (!inputs || !outputs || inputs % depth || outputs % kTile) throw std::invalid_argument("a layer does not fill its tiles");
  std::vector<T> tiles(inputs * outputs);
  T* next = tiles.data();
  for (size_t tile = 0; tile < outputs; tile += kTile) {
    for (size_t first = 0; first < inputs; first += depth) {
      for (size_t column = tile; column < tile + kTile; ++column) {
        for (size_t input = first; input < first + depth; ++input) *next++ = weights[input * outputs + column];
      }
    }
  }
  return tiles;
}

}  // namespace

Layer::Layer(const int8_t* weights, int inputs, std::vector<float> scales, std::vector<float> bias)
    : inputs_(inputs), whole_(tiled(weights, inputs, bias.size(), 4)), scales_(scales), sums_(bias.size()), bias_(bias) {
  if (inputs % kTile || scales.size() != bias.size()) throw std::invalid_argument("a layer does not fill its tiles");
  for (size_t input = 0; input < size_t(inputs); ++input) {
    for (size_t column = 0; column < sums_.size(); ++column) sums_[column] += weights[input * sums_.size() + column];
  }
}

Layer::Layer(const float* weights, int inputs, std::vector<float> bias)
    : inputs_(inputs), exact_(tiled(weights, inputs, bias.size(), 1)), bias_(bias) {}

Table Layer::operator()(const float* x, int rows, int width, const Loops& loops) const {
  Table y(0, bias_.size());
  y.values.reserve(rows * bias_.size());
  for (; y.rows < rows; ++y.rows) y.values.insert(y.values.end(), bias_.begin(), bias_.end());
  add_to(y, x, width, loops);
  return y;
}

void Layer::add_to(Table& y, const float* x, int width, const Loops& loops) const {
  if (width != inputs_ || size_t(y.width) != bias_.size()) throw std::invalid_argument("the layers do not fit together");
  const Product product = {inputs_, y.width, whole_.data(), exact_.data(), scales_.data(), sums_.data()};
  std::vector<int8_t> scratch(kTileRows * whole_.size() / y.width);
  (whole_.empty() ? loops.add_exact_product : loops.add_int8_product)(product, x, y.rows, y[0], scratch.data());
}

}  // namespace pointuq
