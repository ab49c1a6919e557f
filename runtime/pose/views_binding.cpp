// The Python side of aligning views.
#include <algorithm>

#include "../binding.hpp"
#include "views.hpp"

namespace pointuq {
namespace {

using Poses = Input<double, -1, 4, 4>;

Rigid rigid_at(const Poses& poses, size_t row) {
  const double* m = poses.data() + 16 * row;
  const auto column = [&](int i) { return Vector{float(m[i]), float(m[4 + i]), float(m[8 + i])}; };
  return {column(0), column(1), column(2), column(3)};
}

}  // namespace

void bind_views(nb::module_& module) {
  const auto new_view = [](View* self, Points points, std::optional<Input<uint8_t, -1, 3>> rgb, int pixels) {
    if (rgb) check_same_rows(points, *rgb);
    without_gil([&] { new (self) View(points.data(), rgb ? rgb->data() : nullptr, row_count(points), pixels); });
  };
  const auto surface_of = [](const View& self) {
    std::vector<float> table;
    for (const View::Pixel& pixel : self.pixels) {
      if (!pixel.is_seen()) continue;
      for (Vector v : {pixel.point, pixel.normal, pixel.rgb}) table.insert(table.end(), {v.x, v.y, v.z});
    }
    return to_numpy(std::move(table), 9);
  };
  nb::class_<View>(module, "View")
      .def("__init__", new_view, nb::arg("points"), nb::arg("rgb").none(), nb::arg("pixels"))
      .def_ro("radius", &View::radius)
      .def_ro("contrast", &View::contrast)
      .def_prop_ro("nbytes", [](const View& self) { return (self.pixels.size() + self.samples.size()) * sizeof(View::Pixel); })
      .def("surface", surface_of);

  module.def("align", [](const View& view, Poses starts, const std::vector<const View*>& views, Poses poses, int samples, int steps,
                         int partners, int witnesses, float reach, float tolerance, float colour, float outline) {
    if (views.size() != poses.shape(0) || std::count(views.begin(), views.end(), nullptr)) throw std::invalid_argument("each pose needs a view");
    std::vector<double> found;
    std::vector<float> figures;
    without_gil([&] {
      std::vector<PlacedView> others;
      for (size_t row = 0; row < views.size(); ++row) others.push_back({views[row], rigid_at(poses, row)});
      for (size_t row = 0; row < starts.shape(0); ++row) {
        Rigid pose = rigid_at(starts, row);
        const Agreement a = align(view, pose, others, {samples, steps, partners, witnesses, reach, tolerance, colour, outline});
        const auto& [x, y, z, shift] = pose;
        found.insert(found.end(), {x.x, y.x, z.x, shift.x, x.y, y.y, z.y, shift.y, x.z, y.z, z.z, shift.z, 0, 0, 0, 1});
        figures.insert(figures.end(), {a.overlap, a.floating, a.beyond, a.short_of, a.detail, a.clash});
      }
    });
    return nb::make_tuple(to_numpy(std::move(found), 4, 4), to_numpy(std::move(figures), sizeof(Agreement) / sizeof(float)));
  });
}

}  // namespace pointuq
