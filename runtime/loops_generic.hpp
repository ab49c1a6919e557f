// The inner loops, written once over a vector type `V` that each instruction set supplies.
//
// Nothing here may use the standard library: the linker could keep an AVX2 copy of a shared
// inline function, and hand it to a processor that lacks AVX2.
#pragma once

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
  };

  static float shrink_gaps(Columns cloud, const float* row, float* gaps) {
    const Point point(row);
    Floats widest[kVectors];
    for (Floats& lanes : widest) lanes = V::splat(-1.0f);
    for (int block = 0; block < cloud.padded_size; block += kBlock) {
      for (int v = 0; v < kVectors; ++v) {
        const int at = block + v * V::kWidth;
        const Floats gap = V::min(V::load(gaps + at), point.squared_distances(cloud, at));
        V::store(gaps + at, gap);
        widest[v] = V::max(widest[v], gap);
      }
    }
    for (int v = 1; v < kVectors; ++v) widest[0] = V::max(widest[0], widest[v]);
    return V::max_lane(widest[0]);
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

  static int select(const float* values, int padded_size, float low, float high, int32_t* positions) {
    const Floats lows = V::splat(low), highs = V::splat(high);
    int found = 0;
    for (int block = 0; block < padded_size; block += kBlock) {
      uint32_t hits = 0;
      for (int v = 0; v < kVectors; ++v) {
        hits |= V::between(V::load(values + block + v * V::kWidth), lows, highs) << (v * V::kWidth);
      }
      for (; hits != 0; hits &= hits - 1) positions[found++] = block + __builtin_ctz(hits);
    }
    return found;
  }

  static void rank(const float* values, int32_t* ranks) {
    for (int at = 0; at < kBlock; at += V::kWidth) {
      const Floats own = V::load(values + at);
      typename V::Counts smaller{};
      for (int other = 0; other < kBlock; ++other) {
        smaller = V::count_if_less(smaller, V::splat(values[other]), own);
      }
      V::store(ranks + at, smaller);
    }
  }

  static constexpr Loops table(const char* name) { return {name, shrink_gaps, measure, select, rank}; }
};

}  // namespace pointuq
