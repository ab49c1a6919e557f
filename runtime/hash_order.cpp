#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels.hpp"
#include "returns.hpp"

namespace pointuq {
namespace {

struct Hashed {
  uint64_t hash;
  int32_t row;
  bool operator<(const Hashed& other) const { return hash != other.hash ? hash < other.hash : row < other.row; }
};

// Scan ids in stores rest on this hash, so it can never change.
uint64_t hash_of(const double* point) {
  uint64_t bits[3], hash = 0;
  std::memcpy(bits, point, sizeof bits);
  for (uint64_t coordinate : bits) {
    hash ^= coordinate;
    for (uint64_t multiplier : {0xBF58476D1CE4E5B9ull, 0x94D049BB133111EBull}) hash = (hash ^ hash >> 32) * multiplier;
  }
  return hash;
}

// Hashes are spread evenly, so their leading bits nearly sort them, in linear time.
std::vector<int32_t> distinct_in_order(const std::vector<Hashed>& found, int zero_bits, size_t limit) {
  int bits = 1;
  while (bits < 22 && size_t(1) << bits < 4 * found.size()) ++bits;
  const auto bucket = [&](const Hashed& item) { return item.hash << zero_bits >> (64 - bits); };
  std::vector<int32_t> starts((size_t(1) << bits) + 1), rows;
  for (const Hashed& item : found) ++starts[bucket(item) + 1];
  const bool crowded = *std::max_element(starts.begin(), starts.end()) > 64;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Hashed> sorted(found.size());
  for (const Hashed& item : found) sorted[starts[bucket(item)]++] = item;
  if (crowded) std::sort(sorted.begin(), sorted.end());
  for (size_t i = 1; i < sorted.size(); ++i) {
    for (size_t j = i; j > 0 && sorted[j] < sorted[j - 1]; --j) std::swap(sorted[j], sorted[j - 1]);
  }
  rows.reserve(std::min(limit, sorted.size()));
  for (size_t i = 0; i < sorted.size() && rows.size() < limit; ++i) {
    if (i == 0 || sorted[i].hash != sorted[i - 1].hash) rows.push_back(sorted[i].row);
  }
  return rows;
}

}  // namespace

std::vector<int32_t> hash_order(const double* points, int size, int limit) {
  // Of a dense scan, only the hashes that start with zeros can be among the first. If repeats or missing
  // returns leave too few of those, all are taken.
  int zero_bits = 0;
  while (limit > 0 && size >> (zero_bits + 1) > 1.25 * limit) ++zero_bits;
  for (;; zero_bits = 0) {
    std::vector<Hashed> found;
    found.reserve(size >> zero_bits);
    for (int row = 0; row < size; ++row) {
      const double* point = points + 3 * size_t(row);
      const uint64_t hash = hash_of(point);
      if (hash <= UINT64_MAX >> zero_bits && is_return(point)) found.push_back({hash, row});
    }
    std::vector<int32_t> rows = distinct_in_order(found, zero_bits, limit);
    if (zero_bits == 0 || rows.size() == size_t(limit)) return rows;
  }
}

}  // namespace pointuq
