// The network's inner loops, written once over a vector type `V`. As in loops_generic.hpp, no standard library.
#pragma once

#include "../loops.hpp"

namespace pointuq {

template <class V>
struct Products {
  using Floats = typename V::Floats;
  static constexpr int kVectors = kTile / V::kWidth;

  // A row stands for least + step * (0 to 127). With seven bits, signed and unsigned products agree, and the sum of
  // two fits 16 bits, so AVX2 never saturates.
  struct Range {
    float least, step;
  };

  static Range quantise(const float* __restrict x, int size, int8_t* __restrict bytes) {
    Floats low = V::load(x), high = low;
    for (int at = 0; at < size; at += V::kWidth) low = V::min(low, V::load(x + at)), high = V::max(high, V::load(x + at));
    const float least = -V::max_lane(-low), step = (V::max_lane(high) - least) / 127 + 1e-20f, per_step = 1 / step;
    for (int at = 0; at < size; ++at) bytes[at] = int8_t(int32_t((x[at] - least) * per_step + 0.5f));
    return {least, step};
  }

  // A product's result is ready several cycles after it starts, so at least this many sums are kept going side by side.
  static constexpr int kSums = 8;
  static constexpr int tiles_for(int rows) { return rows * kVectors < kSums ? kSums / (rows * kVectors) : 1; }

  // `Tiles` tiles of outputs for each of `Rows` rows.
  template <int Rows, int Tiles>
  static void add_int8_tiles(const Product& layer, int first, const int8_t* bytes, const Range* ranges, float* y) {
    const int inputs = layer.inputs;
    const int8_t* weights = layer.whole + first * inputs;
    typename V::Sums sums[Rows][Tiles * kVectors] = {};
    for (int at = 0; at < inputs; at += 4, weights += 4 * kTile) {
#pragma GCC unroll 4
      for (int row = 0; row < Rows; ++row) {
        int32_t four;
        __builtin_memcpy(&four, bytes + row * inputs + at, 4);
#pragma GCC unroll 8
        for (int v = 0; v < Tiles * kVectors; ++v) {
          sums[row][v] = V::add_dots(sums[row][v], four, weights + v / kVectors * kTile * inputs + v % kVectors * 4 * V::kWidth);
        }
      }
    }
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (int v = 0; v < Tiles * kVectors; ++v) {
        const int at = first + v * V::kWidth;
        float* out = y + row * layer.outputs + at;
        const Floats sum = V::floats(sums[row][v]) * ranges[row].step + V::load(layer.sums + at) * ranges[row].least;
        V::store(out, V::load(out) + sum * V::load(layer.scales + at));
      }
    }
  }

  template <int Rows>
  static void add_int8_rows(const Product& layer, const float* x, float* y, int8_t* bytes) {
    constexpr int kTiles = tiles_for(Rows);
    Range ranges[Rows];
    for (int row = 0; row < Rows; ++row) ranges[row] = quantise(x + row * layer.inputs, layer.inputs, bytes + row * layer.inputs);
    int first = 0;
    for (; first + kTiles * kTile <= layer.outputs; first += kTiles * kTile) add_int8_tiles<Rows, kTiles>(layer, first, bytes, ranges, y);
    for (; first < layer.outputs; first += kTile) add_int8_tiles<Rows, 1>(layer, first, bytes, ranges, y);
  }

  template <int Rows, int Tiles>
  static void add_exact_tiles(const Product& layer, int first, const float* x, float* y) {
    const int inputs = layer.inputs;
    const float* weights = layer.exact + first * inputs;
    Floats sums[Rows][Tiles * kVectors] = {};
    for (int at = 0; at < inputs; ++at, weights += kTile) {
#pragma GCC unroll 4
      for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
        for (int v = 0; v < Tiles * kVectors; ++v) {
          sums[row][v] += V::load(weights + v / kVectors * kTile * inputs + v % kVectors * V::kWidth) * x[row * inputs + at];
        }
      }
    }
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
      for (int v = 0; v < Tiles * kVectors; ++v) {
        float* out = y + row * layer.outputs + first + v * V::kWidth;
        V::store(out, V::load(out) + sums[row][v]);
      }
    }
  }

  template <int Rows>
  static void add_exact_rows(const Product& layer, const float* x, float* y, int8_t*) {
    constexpr int kTiles = tiles_for(kTileRows);
    int first = 0;
    for (; first + kTiles * kTile <= layer.outputs; first += kTiles * kTile) add_exact_tiles<Rows, kTiles>(layer, first, x, y);
    for (; first < layer.outputs; first += kTile) add_exact_tiles<Rows, 1>(layer, first, x, y);
  }

  template <auto several, auto one>
  static void by_rows(const Product& layer, const float* x, int rows, float* y, int8_t* scratch) {
    for (int64_t row = 0; row < rows;) {
      const bool fills_a_tile = row + kTileRows <= rows;
      (fills_a_tile ? several : one)(layer, x + row * layer.inputs, y + row * layer.outputs, scratch);
      row += fills_a_tile ? kTileRows : 1;
    }
  }

  static constexpr auto add_int8 = by_rows<add_int8_rows<kTileRows>, add_int8_rows<1>>;
  static constexpr auto add_exact = by_rows<add_exact_rows<kTileRows>, add_exact_rows<1>>;

  static void add_maxima(const float* x, int width, const int32_t* neighbours, int rows, int k, float* y) {
    for (int row = 0; row < rows; ++row, neighbours += k) {
      for (int tile = 0; tile < width; tile += kTile, y += kTile) {
        Floats most[kVectors];
        for (Floats& lanes : most) lanes = V::splat(-__builtin_inff());
        for (int i = 0; i < k; ++i) {
          const float* values = x + int64_t(neighbours[i]) * width + tile;
          for (int v = 0; v < kVectors; ++v) most[v] = V::max(most[v], V::load(values + v * V::kWidth));
        }
        for (int v = 0; v < kVectors; ++v) V::store(y + v * V::kWidth, V::load(y + v * V::kWidth) + most[v]);
      }
    }
  }
};

}  // namespace pointuq
