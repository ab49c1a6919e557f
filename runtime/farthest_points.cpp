#include <algorithm>

#include "cloud.hpp"
#include "kernels.hpp"

namespace pointuq {

std::vector<int32_t> farthest_points(const float* points, int size, int count, const Loops& loops) {
  if (count < 1 || count > size) throw std::invalid_argument("count must be between 1 and the number of points");
  const Cloud cloud(points, size);
  const Columns columns = cloud.columns();

  // A row's gap is its squared distance to the sample. Padding and sampled rows stay below zero.
  constexpr float kTaken = -1.0f;
  std::vector<float> gaps(columns.padded_size, kTaken);
  std::vector<int32_t> tied(size);
  const auto open_all_gaps = [&] { std::fill_n(gaps.begin(), size, kInfinity); };
  const auto farthest_after_adding = [&](const float* point) {
    const float widest = loops.shrink_gaps(columns, point, gaps.data());
    const int ties = loops.select(gaps.data(), columns.padded_size, widest, widest, tied.data());
    return *std::min_element(tied.begin(), tied.begin() + ties,
                             [&](int32_t a, int32_t b) { return cloud.before(a, b); });
  };

  constexpr float kOrigin[3] = {0.0f, 0.0f, 0.0f};
  std::vector<int32_t> sample(count);
  open_all_gaps();
  sample[0] = farthest_after_adding(kOrigin);
  open_all_gaps();  // The origin is not part of the sample.
  for (int i = 1; i < count; ++i) {
    gaps[sample[i - 1]] = kTaken;
    sample[i] = farthest_after_adding(points + 3 * size_t(sample[i - 1]));
  }
  return sample;
}

}  // namespace pointuq
