#include "kernels.hpp"
#include "vector.hpp"

namespace pointuq {

std::vector<float> describe_patches(const float* points, int size, const int32_t* neighbours, int count, int k) {
  if (k < 1 || count > size) throw std::invalid_argument("each patch needs a centre and a neighbour");
  check_rows(neighbours, size_t(count) * k, size);
  std::vector<float> described(size_t(count) * kPatchWidth);
  float* out = described.data();
  for (size_t centre = 0; centre < size_t(count); ++centre) {
    const int32_t* rows = neighbours + centre * k;
    Vector middle;
    for (int i = 0; i < k; ++i) middle = middle + Vector::at(points, rows[i]);
    middle = middle * (1.0f / k);
    Moments moments;
    for (int i = 0; i < k; ++i) moments.add(Vector::at(points, rows[i]) - middle);
    const float spread = std::sqrt(moments.trace() + 1e-4f);
    moments = moments * (1 / (spread * spread));

    const Vector along = moments * middle, edge = (Vector::at(points, centre) - middle) * (1 / spread);
    const Vector x = moments.x(), y = moments.y(), z = moments.z();
    for (Vector v : {middle, middle.abs(), along, along * middle, edge * 4, x * 3, y * 3, z * 3}) {
      *out++ = v.x, *out++ = v.y, *out++ = v.z;
    }
    const float reach = middle.dot(middle), slant = along.dot(middle), flatness = x.dot(x) + y.dot(y) + z.dot(z);
    for (float invariant : {reach, slant, edge.dot(middle), edge.dot(edge), flatness, spread, slant / (reach + 0.05f),
                            std::sqrt(reach)}) {
      *out++ = invariant;
    }
  }
  return described;
}

}  // namespace pointuq
