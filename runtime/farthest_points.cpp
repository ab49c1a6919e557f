// Exact farthest-point sampling. Points are sorted into compact blocks, and a new sample visits only
// the few blocks that it can change.
#include <algorithm>
#include <numeric>

#include "cloud.hpp"
#include "kernels.hpp"

namespace pointuq {
namespace {

// The three axes side by side, which the compiler turns into SSE or NEON.
using Lanes = float __attribute__((vector_size(16)));
using WholeLanes = int32_t __attribute__((vector_size(16)));

Lanes lanes_of(const float* point) { return Lanes{point[0], point[1], point[2]}; }

struct Box {
  Lanes low = Lanes{} + kInfinity, high = Lanes{} - kInfinity;

  void include(const float* point) {
    const Lanes lanes = lanes_of(point);
    low = low < lanes ? low : lanes;
    high = high > lanes ? high : lanes;
  }
};

// Rows along a Morton curve through a 16 x 16 x 16 grid. The order affects the speed alone.
std::vector<int32_t> spatial_order(const float* points, int size) {
  Box box;
  for (size_t row = 0; row < size_t(size); ++row) box.include(points + 3 * row);
  float side = 1e-18f;
  for (int axis = 0; axis < 3; ++axis) side = std::max(side, box.high[axis] - box.low[axis]);
  const float cells_per_unit = 15.99f / side;

  constexpr uint16_t kSpreadBits[16] = {00,    01,    010,   011,   0100,  0101,  0110,  0111,
                                        01000, 01001, 01010, 01011, 01100, 01101, 01110, 01111};
  std::vector<uint16_t> cells(size);
  std::vector<int32_t> starts(4096 + 1), order(size);
  for (size_t row = 0; row < size_t(size); ++row) {
    const auto place = __builtin_convertvector((lanes_of(points + 3 * row) - box.low) * cells_per_unit, WholeLanes);
    const int cell = kSpreadBits[place[0]] | kSpreadBits[place[1]] << 1 | kSpreadBits[place[2]] << 2;
    ++starts[(cells[row] = cell) + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int row = 0; row < size; ++row) order[starts[cells[row]]++] = row;
  return order;
}

}  // namespace

std::vector<int32_t> farthest_points(const float* points, int size, int count, const Loops& loops) {
  if (count < 1 || count > size) throw std::invalid_argument("count must be between 1 and the number of points");
  check_coordinates(points, size);
  const std::vector<int32_t> rows = spatial_order(points, size);
  const int blocks = (size + kBlock - 1) / kBlock;
  Cloud cloud(size), lows(blocks, 2 * kBlock), highs(blocks, 2 * kBlock);
  for (int block = 0; block < blocks; ++block) {
    Box box;
    for (int at = block * kBlock; at < std::min(size, (block + 1) * kBlock); ++at) {
      cloud.set(at, points + 3 * size_t(rows[at]));
      box.include(points + 3 * size_t(rows[at]));
    }
    lows.set(block, box.low);
    highs.set(block, box.high);
  }
  const Columns columns = cloud.columns();
  const Boxes boxes = {lows.columns(), highs.columns()};

  // A point's gap is its squared distance to the sample. Padding and sampled points stay below zero.
  constexpr float kTaken = -1.0f;
  std::vector<float> gaps(columns.padded_size, kTaken), widest(boxes.low.padded_size, kTaken);
  const auto open_all_gaps = [&] {
    std::fill_n(gaps.begin(), size, kInfinity);
    std::fill_n(widest.begin(), blocks, kInfinity);
  };
  const auto farthest_after_adding = [&](const float* point) {
    const float gap = loops.shrink_gaps(columns, boxes, point, gaps.data(), widest.data());
    int best = -1;
    for (int first = 0; first < blocks; first += 2 * kBlock) {
      uint64_t tied_blocks = loops.find(&widest[first], gap) | uint64_t(loops.find(&widest[first + kBlock], gap)) << kBlock;
      for (; tied_blocks != 0; tied_blocks &= tied_blocks - 1) {
        const int start = (first + __builtin_ctzll(tied_blocks)) * kBlock;
        for (uint32_t tied = loops.find(&gaps[start], gap); tied != 0; tied &= tied - 1) {
          const int at = start + __builtin_ctz(tied);
          if (best < 0 || before(points, rows[at], rows[best])) best = at;
        }
      }
    }
    return best;
  };

  constexpr float kOrigin[3] = {0.0f, 0.0f, 0.0f};
  open_all_gaps();
  int latest = farthest_after_adding(kOrigin);
  open_all_gaps();  // The origin is not part of the sample.
  std::vector<int32_t> sample(count, rows[latest]);
  for (int i = 1; i < count; ++i) {
    gaps[latest] = kTaken;
    const float point[3] = {columns.x[latest], columns.y[latest], columns.z[latest]};
    latest = farthest_after_adding(point);
    sample[i] = rows[latest];
  }
  return sample;
}

}  // namespace pointuq
