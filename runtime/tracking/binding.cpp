// The Python side of keyframes.
#include "../binding.hpp"

#include "keyframe.hpp"

namespace pointuq {
namespace {

using Grid = Input<double, -1, -1, 3>;
using Colours = std::optional<Input<uint8_t, -1, 3>>;
using Matrix = Input<double, 4, 4>;
using Planes = Input<double, -1, 5>;  // each one's normal, offset and thickness

Image image_of(const Grid& points, const Colours& rgb = {}) {
  if (points.size() > (1u << 30) || (rgb && rgb->size() != points.size())) throw std::invalid_argument("the colours do not match the points");
  return {points.data(), rgb ? rgb->data() : nullptr, int(points.shape(0)), int(points.shape(1))};
}

Vector floats(double x, double y, double z) { return {float(x), float(y), float(z)}; }

Motion motion_of(const Matrix& m) {
  const auto row = [&](int i) { return floats(m(i, 0), m(i, 1), m(i, 2)); };
  return {{row(0), row(1), row(2)}, floats(m(0, 3), m(1, 3), m(2, 3))};
}

std::vector<Slab> slabs_of(const Planes& p) {
  std::vector<Slab> slabs;
  for (size_t i = 0; i < p.shape(0); ++i) slabs.push_back({floats(p(i, 0), p(i, 1), p(i, 2)), float(p(i, 3)), float(p(i, 4))});
  return slabs;
}

}  // namespace

void bind_tracking(nb::module_& module) {
  module.attr("BACKGROUND") = int(kBackground), module.attr("REVEALED") = int(kRevealed);
  module.attr("ARRIVED") = int(kArrived), module.attr("NO_RETURN") = int(kNoReturn);

  const auto make = [](Keyframe* self, Grid points, Colours rgb, Input<uint8_t, -1> origins, std::array<float, 4> camera, std::array<float, 3> limits,
                       Planes supports) {
    if (3 * origins.size() != points.size()) throw std::invalid_argument("the origins do not match the points");
    const Image image = image_of(points, rgb);
    const Pinhole pinhole{camera[0], camera[1], camera[2], camera[3]};
    without_gil([&] { new (self) Keyframe(image, origins.data(), pinhole, {limits[0], limits[1], limits[2]}, slabs_of(supports)); });
  };
  const auto origins = [](const Keyframe& self, Scan points, Matrix motion) {
    return to_numpy(without_gil([&] { return self.origins_of(points.data(), row_count(points), motion_of(motion)); }));
  };
  const auto compare = [](const Keyframe& self, Grid points, Colours rgb, Matrix guess) {
    auto [motion, seen, recoloured, intrusions] = without_gil([&] { return self.compare(image_of(points, rgb), motion_of(guess)); });
    const auto [r, t] = motion;
    const std::vector<double> matrix{r[0].x, r[0].y, r[0].z, t.x, r[1].x, r[1].y, r[1].z, t.y, r[2].x, r[2].y, r[2].z, t.z, 0, 0, 0, 1};
    const auto counts = [](const auto& each) { return to_numpy(std::vector<int64_t>(each.begin(), each.end())); };
    return nb::make_tuple(to_numpy(matrix, 4), counts(seen), counts(recoloured), to_numpy(std::move(intrusions), 2));
  };
  const auto carry = [](const Keyframe& self, Grid points, Matrix motion, std::vector<Keyframe::Window> windows) {
    nb::list objects;
    for (auto& [rows, holes, found] : without_gil([&] { return self.carry(image_of(points), motion_of(motion), windows); })) {
      objects.append(nb::make_tuple(to_numpy(std::move(rows)), to_numpy(std::move(holes)), found));
    }
    return objects;
  };
  nb::class_<Keyframe>(module, "Keyframe")
      .def("__init__", make, nb::arg("points"), nb::arg("rgb").none(), nb::arg("origins"), nb::arg("camera"), nb::arg("tolerances"), nb::arg("supports"))
      .def("origins", origins)
      .def("compare", compare, nb::arg("points"), nb::arg("rgb").none(), nb::arg("guess"))
      .def("carry", carry);
}

}  // namespace pointuq
