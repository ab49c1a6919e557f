#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels.hpp"
#include "returns.hpp"
#include "simd.hpp"

namespace pointuq {
namespace {

struct Hashed {
  uint64_t hash;
  int32_t row;
  bool operator<(const Hashed& other) const { return hash != other.hash ? hash < other.hash : row < other.row; }
};

// Scan ids in stores rest on this hash, so it can never change.
uint64_t hash_of(const double* point) {
  uint64_t hash = 0;
  for (int axis = 0; axis < 3; ++axis) {
    uint64_t bits;
    std::memcpy(&bits, point + axis, sizeof bits);
    hash ^= bits;
    hash = (hash ^ hash >> 32) * 0xBF58476D1CE4E5B9ull, hash = (hash ^ hash >> 32) * 0x94D049BB133111EBull;
  }
  return hash;
}

POINTUQ_SIMD void hash_all(const double* points, int size, uint64_t* __restrict hashes) {
  for (int row = 0; row < size; ++row) hashes[row] = hash_of(points + 3 * row);
}

// The rows whose hashes are at most `bar`.
std::vector<Hashed> hashed(const double* points, int size, uint64_t bar, size_t expected) {
  constexpr int kChunk = 256;
  std::vector<Hashed> found;
  found.reserve(expected);
  for (int first = 0; first < size; first += kChunk) {
    uint64_t hashes[kChunk];
    Hashed low[kChunk];
    const int count = std::min(kChunk, size - first);
    hash_all(points + 3 * size_t(first), count, hashes);
    Hashed* end = low;
    for (int i = 0; i < count; ++i) *end = {hashes[i], first + i}, end += hashes[i] <= bar;
    found.insert(found.end(), low, std::remove_if(low, end, [&](Hashed each) { return !is_return(points + 3 * size_t(each.row)); }));
  }
  return found;
}

// Hashes are spread evenly up to the `bar`, so a radix sort on their leading bits leaves little for insertion to do.
std::vector<int32_t> distinct_in_order(std::vector<Hashed> found, uint64_t bar, size_t limit) {
  const int unused = __builtin_clzll(bar | 1), digits = found.size() < 8192 ? 2 : 4;
  std::vector<Hashed> spare(found.size());
  for (int shift = 64 - 8 * digits; shift < 64; shift += 8) {
    const auto digit = [&](const Hashed& item) { return item.hash << unused >> shift & 255; };
    int32_t starts[257] = {};
    for (const Hashed& item : found) ++starts[digit(item) + 1];
    std::partial_sum(starts, starts + 257, starts);
    for (const Hashed& item : found) spare[starts[digit(item)]++] = item;
    found.swap(spare);
  }
  for (size_t i = 1, moves = 0; i < found.size(); ++i) {
    for (size_t j = i; j > 0 && found[j] < found[j - 1]; --j) std::swap(found[j], found[j - 1]), ++moves;
    if (moves > 8 * found.size()) std::sort(found.begin(), found.end()), moves = 0;  // as when many points repeat
  }
  std::vector<int32_t> rows(found.size());
  size_t count = 0;
  for (size_t i = 0; i < found.size() && count < limit; ++i) rows[count] = found[i].row, count += i == 0 || found[i].hash != found[i - 1].hash;
  rows.resize(count);
  return rows;
}

}  // namespace

std::vector<int32_t> hash_order(const double* points, int size, int limit) {
  // Of a dense scan, only the low hashes can be among the first. If repeats or missing returns leave too few of those,
  // the bar is raised.
  for (double share = (1.1 * std::max(limit, 0) + 32) / (size + 1.0);; share *= 4) {
    const uint64_t bar = share < 0.99 ? uint64_t(share * 0x1p64) : UINT64_MAX;
    std::vector<int32_t> rows = distinct_in_order(hashed(points, size, bar, std::min(1.1 * share, 1.0) * size), bar, limit);
    if (bar == UINT64_MAX || rows.size() == size_t(limit)) return rows;
  }
}

}  // namespace pointuq
