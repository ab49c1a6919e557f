// The only file that knows of Python.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "kernels.hpp"

namespace nb = nanobind;

namespace {

using Points = nb::ndarray<const float, nb::shape<-1, 3>, nb::c_contig, nb::device::cpu>;
using Rows = std::vector<int32_t>;

int row_count(const Points& points) {
  if (points.shape(0) > (1u << 30)) throw std::invalid_argument("a cloud holds at most 2^30 points");
  return int(points.shape(0));
}

template <class Kernel>
nb::ndarray<nb::numpy, int32_t> run_without_gil(Kernel kernel, std::initializer_list<size_t> shape) {
  Rows* rows;
  {
    nb::gil_scoped_release released;
    rows = new Rows(kernel());
  }
  nb::capsule owner(rows, [](void* owned) noexcept { delete static_cast<Rows*>(owned); });
  return {rows->data(), shape, owner};
}

}  // namespace

NB_MODULE(_native, module) {
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const pointuq::Loops* loops : pointuq::instruction_sets()) names.emplace_back(loops->name);
    return names;
  });

  module.def("farthest_points", [](Points points, int count, const std::string& instructions) {
    const pointuq::Loops& loops = pointuq::instruction_set(instructions);
    return run_without_gil([&] { return pointuq::farthest_points(points.data(), row_count(points), count, loops); },
                           {size_t(count)});
  });

  module.def("nearest_neighbours", [](Points points, Points queries, int k, const std::string& instructions) {
    const pointuq::Loops& loops = pointuq::instruction_set(instructions);
    return run_without_gil(
        [&] {
          return pointuq::nearest_neighbours(points.data(), row_count(points), queries.data(), row_count(queries), k,
                                             loops);
        },
        {queries.shape(0), size_t(k)});
  });
}
