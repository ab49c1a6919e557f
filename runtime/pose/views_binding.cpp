// The Python side of aligning views.
#include "../binding.hpp"
#include "views.hpp"

namespace pointuq {
namespace {

using Poses = Input<double, -1, 4, 4>;
using Pair = Input<double, 2, 3>;

Vector vector_at(const double* values, int stride = 1) { return {float(values[0]), float(values[stride]), float(values[2 * stride])}; }

// The pose of a view's camera, from that of its scan.
Rigid camera_at(const double* m, const View& view) {
  const auto moved = [&](int row) { return float(m[row] * view.eye[0] + m[row + 1] * view.eye[1] + m[row + 2] * view.eye[2] + m[row + 3]); };
  return Rigid{vector_at(m, 4), vector_at(m + 1, 4), vector_at(m + 2, 4), {moved(0), moved(4), moved(8)}} * view.camera;
}

// As a matrix that first takes `origin` away. It is rid of the rounding errors of single precision, which would grow
// as poses are chained.
void append(const Rigid& pose, const std::array<double, 3>& origin, std::vector<double>& matrices) {
  const auto& [x, y, z, shift] = pose;
  const double turn[3][3] = {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}};
  double last[3] = {shift.x, shift.y, shift.z};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      double cubed = 0;
      for (int i = 0; i < 9; ++i) cubed += turn[row][i % 3] * turn[i / 3][i % 3] * turn[i / 3][column];
      matrices.push_back(1.5 * turn[row][column] - 0.5 * cubed), last[row] -= matrices.back() * origin[column];
    }
    matrices.push_back(last[row]);
  }
  matrices.insert(matrices.end(), {0, 0, 0, 1});
}

// Reads the fields of one of the settings' dataclasses.
struct Fields {
  nb::handle settings;

  float operator[](const char* name) const { return nb::cast<float>(settings.attr(name)); }
  int count(const char* name) const { return nb::cast<int>(settings.attr(name)); }
};

Round round_of(nb::handle round) {
  const Fields f{round};
  return {f.count("samples"), f.count("steps"), f.count("partners"), f.count("witnesses"), f["reach"], f["colour"], f.count("keep"), f["lag"]};
}

Rules rules_of(nb::handle joining, const std::array<float, 7>& w) {
  const Fields f{joining};
  return {f["outline"], f["same_angle"], f["turned_angle"], f["nudge"], f["noise_share"],
          f["upright_bonus"], f["upright_angle"], f["still_bonus"], f["still_angle"], f["still_shift"],
          f.count("spins"), {w[0], w[1], w[2], w[3], w[4], w[5], w[6]}};
}

// Runs a kernel from the starts. It gives (N, 4, 4) poses, and a row for each: its score, loss, difference and agreement.
template <class Kernel>
nb::tuple run(const View& view, const Poses& starts, Kernel kernel) {
  std::vector<double> poses;
  std::vector<float> figures;
  without_gil([&] {
    Alignments all;
    for (size_t row = 0; row < starts.shape(0); ++row) all.push_back({camera_at(starts.data() + 16 * row, view)});
    for (const auto& [pose, a, score, conflict, loss, difference] : kernel(std::move(all))) {
      append(pose * view.camera.inverse(), view.eye, poses);
      figures.insert(figures.end(), {score, loss, difference, a.overlap, a.floating, a.beyond, a.short_of, a.detail, a.print, a.clash});
    }
  });
  return nb::make_tuple(to_numpy(std::move(poses), 4, 4), to_numpy(std::move(figures), 3 + sizeof(Agreement) / sizeof(float)));
}

const View& usable(const View* view) {
  if (!view || view->samples.empty()) throw std::invalid_argument("only a view that shows a surface can be aligned");
  return *view;
}

}  // namespace

void bind_views(nb::module_& module) {
  const auto new_view = [](View* self, Scan points, std::optional<Input<uint8_t, -1, 3>> rgb, std::array<double, 3> eye, int pixels) {
    if (rgb) check_same_rows(points, *rgb);
    without_gil([&] { new (self) View(points.data(), rgb ? rgb->data() : nullptr, row_count(points), eye, pixels); });
  };
  const auto camera_of = [](const View& self) {
    std::vector<double> matrix;
    append(self.camera, {}, matrix);
    for (int row = 0; row < 3; ++row) matrix[4 * row + 3] = self.eye[row];
    return to_numpy(std::move(matrix), 4);
  };
  const auto surface_of = [](const View& self) {
    std::vector<float> table;
    for (const auto& [point, normal, rgb] : self.surface) table.insert(table.end(), {point.x, point.y, point.z, normal.x, normal.y, normal.z, rgb.x, rgb.y, rgb.z});
    return to_numpy(std::move(table), 9);
  };
  nb::class_<View>(module, "View")
      .def("__init__", new_view, nb::arg("points"), nb::arg("rgb").none(), nb::arg("eye"), nb::arg("pixels"))
      .def_ro("radius", &View::radius)
      .def_ro("contrast", &View::contrast)
      .def_prop_ro("centre", [](const View& self) { return std::array{self.centre.x, self.centre.y, self.centre.z}; })
      .def_prop_ro("nbytes", [](const View& self) { return self.pixels.size() * sizeof(View::Pixel) + self.surface.size() * sizeof(View::Surfel); })
      .def("camera", camera_of)
      .def("surface", surface_of);

  const auto new_aligning = [](Aligning* self, const View* view, const std::vector<const View*>& views, Poses poses, float tolerance, nb::handle joining,
                               std::array<float, 7> weights, std::optional<Pair> ups, std::optional<Input<double, 4, 4>> still) {
    if (views.size() != poses.shape(0)) throw std::invalid_argument("each pose needs a view");
    Aligning aligning{usable(view), {}, tolerance, rules_of(joining, weights), {}, {}};
    for (size_t row = 0; row < views.size(); ++row) aligning.others.push_back({views[row], camera_at(poses.data() + 16 * row, usable(views[row]))});
    if (ups) aligning.ups = {view->camera.turned_back(vector_at(ups->data())), vector_at(ups->data() + 3)};
    if (still) aligning.still = camera_at(still->data(), *view);
    new (self) Aligning(std::move(aligning));
  };
  nb::class_<Aligning>(module, "Aligning")
      .def("__init__", new_aligning, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
           nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("align", [](const Aligning& self, Poses starts, nb::handle round) {
        return run(self.view, starts, [&, how = round_of(round)](Alignments all) { return align(self, how, std::move(all)); });
      })
      .def("explore", [](const Aligning& self, Poses starts, nb::handle glance, nb::handle rough, nb::handle fine, Pair axis) {
        return run(self.view, starts, [&, rounds = std::array{round_of(glance), round_of(rough), round_of(fine)}](Alignments all) {
          return explore(self, rounds, std::move(all), vector_at(axis.data()), vector_at(axis.data() + 3));
        });
      });
}

}  // namespace pointuq
