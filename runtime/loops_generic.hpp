// The inner loops, written once over a vector type `V` that each instruction set supplies.
//
// Nothing here may use the standard library: the linker could keep an AVX2 copy of a shared
// inline function, and hand it to a processor that lacks AVX2.
#pragma once

#include "encoder/products.hpp"
#include "loops.hpp"

namespace pointuq {

template <class V>
struct GenericLoops {
  using Floats = typename V::Floats;
  static constexpr int kVectors = kBlock / V::kWidth;

  struct Point {
    Floats x, y, z;
    explicit Point(const float* row) : x(V::splat(row[0])), y(V::splat(row[1])), z(V::splat(row[2])) {}

    Floats squared_distances(Columns cloud, int at) const {
      const Floats dx = V::load(cloud.x + at) - x;
      const Floats dy = V::load(cloud.y + at) - y;
      const Floats dz = V::load(cloud.z + at) - z;
      return dx * dx + dy * dy + dz * dz;
    }

    // Rounding is monotonic, so this never exceeds the distance to a point in the box.
    Floats squared_distances(const Boxes& boxes, int at) const {
      const Floats dx = V::min(V::max(x, V::load(boxes.low.x + at)), V::load(boxes.high.x + at)) - x;
      const Floats dy = V::min(V::max(y, V::load(boxes.low.y + at)), V::load(boxes.high.y + at)) - y;
      const Floats dz = V::min(V::max(z, V::load(boxes.low.z + at)), V::load(boxes.high.z + at)) - z;
      return dx * dx + dy * dy + dz * dz;
    }
  };

  static float shrink_block(Columns cloud, int block, const Point& point, float* gaps) {
    Floats widest = V::splat(-1.0f);
    for (int at = block * kBlock; at < (block + 1) * kBlock; at += V::kWidth) {
      const Floats gap = V::min(V::load(gaps + at), point.squared_distances(cloud, at));
      V::store(gaps + at, gap);
      widest = V::max(widest, gap);
    }
    return V::max_lane(widest);
  }

  static float shrink_gaps(Columns cloud, Boxes boxes, const float* row, float* gaps, float* widest) {
    const Point point(row);
    const Floats zero = V::splat(0.0f);
    Floats widest_skipped = V::splat(-1.0f);
    float widest_shrunk = -1.0f;
    for (int first = 0; first < boxes.low.padded_size; first += 2 * kBlock) {
      uint64_t near = 0;
      for (int at = first; at < first + 2 * kBlock; at += V::kWidth) {
        const Floats distance = point.squared_distances(boxes, at), reach = V::load(widest + at);
        near |= uint64_t(V::between(distance, zero, reach)) << (at - first);
        widest_skipped = V::max(widest_skipped, distance > reach ? reach : V::splat(-1.0f));
      }
      for (; near != 0; near &= near - 1) {
        const int block = first + __builtin_ctzll(near);
        const float gap = widest[block] = shrink_block(cloud, block, point, gaps);
        widest_shrunk = gap > widest_shrunk ? gap : widest_shrunk;
      }
    }
    return V::max_lane(V::max(widest_skipped, V::splat(widest_shrunk)));
  }

  static void measure(Columns cloud, const float* row, float* distances, float* minima) {
    const Point point(row);
    Floats least[kVectors];
    for (Floats& lanes : least) lanes = V::splat(__builtin_inff());
    for (int block = 0; block < cloud.padded_size; block += kBlock) {
      for (int v = 0; v < kVectors; ++v) {
        const int at = block + v * V::kWidth;
        const Floats distance = point.squared_distances(cloud, at);
        V::store(distances + at, distance);
        least[v] = V::min(least[v], distance);
      }
    }
    for (int v = 0; v < kVectors; ++v) V::store(minima + v * V::kWidth, least[v]);
  }

  static uint32_t between(const float* block, Floats low, Floats high) {
    uint32_t hits = 0;
    for (int at = 0; at < kBlock; at += V::kWidth) hits |= V::between(V::load(block + at), low, high) << at;
    return hits;
  }

  static uint32_t find(const float* block, float value) { return between(block, V::splat(value), V::splat(value)); }

  // How many hits a block holds cannot be predicted, so the first few are written whether they exist or not.
  static int select(const float* values, int padded_size, float limit, int32_t* positions) {
    constexpr int kSpare = 4;
    const Floats low = V::splat(0.0f), high = V::splat(limit);
    int found = 0;
    for (int block = 0; block < padded_size; block += kBlock) {
      uint32_t hits = between(values + block, low, high);
      int32_t* next = positions + found;
      found += __builtin_popcount(hits);
      do {
        for (int i = 0; i < kSpare; ++i, hits &= hits - 1) *next++ = block + __builtin_ctzll(hits | 1ull << kBlock);
      } while (hits != 0);
    }
    return found;
  }

  static void rank(const float* values, int count, int32_t* ranks) {
    typename V::Counts smaller[kVectors] = {};
    for (int other = 0; other < count; ++other) {
      for (int v = 0; v < kVectors; ++v) {
        smaller[v] = V::count_if_less(smaller[v], V::splat(values[other]), V::load(values + v * V::kWidth));
      }
    }
    for (int v = 0; v < kVectors; ++v) V::store(ranks + v * V::kWidth, smaller[v]);
  }

  static constexpr Loops table(const char* name) {
    using P = Products<V>;
    return {name, shrink_gaps, measure, find, select, rank, P::add_int8, P::add_exact, P::add_maxima};
  }
};

}  // namespace pointuq
