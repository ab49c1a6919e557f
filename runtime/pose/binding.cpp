// The Python side of fitting.
#include <nanobind/stl/shared_ptr.h>

#include "../binding.hpp"
#include "pose.hpp"

namespace pointuq {
namespace {

using Colours = std::optional<Input<uint8_t, -1, 3>>;
using StageFields = std::tuple<int, int, int, float, float, float, int, float>;
constexpr size_t kMeasures = sizeof(Measures) / sizeof(float);

template <class Array>
auto data_for(const Scan& points, const std::optional<Array>& array) {
  if (array) check_same_rows(points, *array);
  return array ? array->data() : nullptr;
}

const PoseLoops& loops_named(const std::optional<std::string>& name) {
  for (const PoseLoops* loops : pose_instruction_sets()) {
    if (!name || *name == loops->name) return *loops;
  }
  throw std::invalid_argument("this processor does not run the instruction set '" + *name + "'");
}

// (N, 6): each one's point and normal.
auto table_of(const std::vector<Surfel>& surfels, const Place& centre) {
  std::vector<double> table;
  for (const auto& [p, n] : surfels) table.insert(table.end(), {centre[0] + p[0], centre[1] + p[1], centre[2] + p[2], n[0], n[1], n[2]});
  return to_numpy(std::move(table), 6);
}

void bind_classes(nb::module_& module) {
  const auto new_image = [](RangeImage* self, Scan points, Place eye) {
    without_gil([&] { new (self) RangeImage(points.data(), row_count(points), eye); });
  };
  nb::class_<RangeImage>(module, "RangeImage")
      .def("__init__", new_image)
      .def("hidden_share", [](const RangeImage& self, Scan points, float margin) { return self.hidden_share(points.data(), row_count(points), margin); });

  const auto new_target = [](Target* self, Scan points, Colours rgb, std::optional<Points> normals, std::optional<Place> eye, int count) {
    without_gil([&] { new (self) Target(points.data(), data_for(points, rgb), data_for(points, normals), row_count(points), eye, count); });
  };
  nb::class_<Target>(module, "Target")
      .def("__init__", new_target, nb::arg("points"), nb::arg("rgb").none(), nb::arg("normals").none(), nb::arg("eye").none(), nb::arg("count"))
      .def_ro("centre", &Target::centre)
      .def_ro("radius", &Target::radius)
      .def("samples", [](const Target& self) { return table_of(self.samples, self.centre); });

  const auto new_model = [](Model* self, Scan points, Points normals, Colours rgb, int cells, int viewpoints,
                            std::vector<std::shared_ptr<const RangeImage>> sightings) {
    check_same_rows(points, normals);
    without_gil([&] { new (self) Model(points.data(), normals.data(), data_for(points, rgb), row_count(points), cells, viewpoints, sightings); });
  };
  const auto rows_on = [](const Model& self, Scan points, Input<double, 4, 4> pose, Place eye, float reach) {
    const double* p = pose.data();
    const auto own = [&](const double* point) {
      const double x = point[0] - p[3], y = point[1] - p[7], z = point[2] - p[11];
      const Place turned{p[0] * x + p[4] * y + p[8] * z, p[1] * x + p[5] * y + p[9] * z, p[2] * x + p[6] * y + p[10] * z};
      return between(self.centre, turned.data());
    };
    return to_numpy(without_gil([&] {
      std::vector<int32_t> rows;
      const Vector from = own(eye.data());
      for (int row = 0, size = row_count(points); row < size; ++row) {
        if (self.holds(own(points.data() + 3 * size_t(row)), from, reach)) rows.push_back(row);
      }
      return rows;
    }));
  };
  nb::class_<Model>(module, "Model")
      .def("__init__", new_model, nb::arg("points"), nb::arg("normals"), nb::arg("rgb").none(), nb::arg("cells"), nb::arg("viewpoints"), nb::arg("sightings"))
      .def_ro("centre", &Model::centre)
      .def_ro("diameter", &Model::diameter)
      .def_prop_ro("nbytes", &Model::bytes)
      .def("rows_on", rows_on)
      .def("surfels", [](const Model& self) { return table_of(self.surfels, self.centre); });
}

}  // namespace

void bind_pose(nb::module_& module) {
  bind_classes(module);

  module.def("pose_instruction_sets", [] {
    std::vector<std::string> names;
    for (const PoseLoops* loops : pose_instruction_sets()) names.emplace_back(loops->name);
    return names;
  });

  module.def("estimate_normals", [](Points points, int neighbours) {
    return to_numpy(without_gil([&] { return estimate_normals(points.data(), row_count(points), neighbours); }), 3);
  });

  module.def("exposure", [](Points points, Points normals) {
    check_same_rows(points, normals);
    return to_numpy(without_gil([&] { return exposure(points.data(), normals.data(), row_count(points)); }), 2);
  });

  module.def("inspect", [](const Model& model, const Target& target, Input<double, 4, 4> pose, float tolerance) {
    const Inspection found = inspect(model, target, pose.data(), tolerance);
    return nb::make_tuple(found.astray, found.print, found.contrast, found.hue, found.hues);
  });

  // Each is a model, its team, its starts or None for all round, and a target with its depth, support and tolerance.
  using Entry = std::tuple<const Model*, int, std::optional<Input<double, -1, 4, 4>>, const Target*, std::optional<const RangeImage*>, std::array<double, 4>, float>;
  const auto run_race = [](const std::vector<Entry>& entries, int turns, const std::vector<StageFields>& fields, std::array<float, kMeasures> weights,
                           std::optional<std::string> instructions) {
    std::vector<Stage> stages;
    for (const StageFields& each : fields) stages.push_back(std::apply([](auto... values) { return Stage{values...}; }, each));
    const std::vector<std::vector<Fit>> all = without_gil([&] {
      std::vector<Contender> contenders;
      for (const auto& [model, team, starts, target, depth, support, tolerance] : entries) {
        if (!model || !target) throw std::invalid_argument("a contender needs a model and a target");
        auto poses = starts ? starts_at(*model, *target, starts->data(), row_count(*starts)) : starts_all_round(*model, *target, turns);
        contenders.push_back({model, target, {depth.value_or(nullptr), support, tolerance}, team, std::move(poses)});
      }
      const Measures weighting = std::apply([](auto... values) { return Measures{values...}; }, weights);
      return race(std::move(contenders), stages, weighting, loops_named(instructions));
    });
    nb::list found;
    for (const std::vector<Fit>& fits : all) {
      std::vector<double> poses;
      std::vector<float> figures;
      for (const auto& [pose, m, score] : fits) {
        poses.insert(poses.end(), pose.begin(), pose.end());
        figures.insert(figures.end(), {score, m.explained, m.unseen, m.confirmed, m.floating, m.sunk, m.pattern, m.detail, m.contrast, m.tint});
      }
      found.append(nb::make_tuple(to_numpy(std::move(poses), 4, 4), to_numpy(std::move(figures), 1 + kMeasures)));
    }
    return found;
  };
  module.def("race", run_race, nb::arg("contenders"), nb::arg("turns"), nb::arg("stages"), nb::arg("weights"), nb::arg("instructions") = nb::none());
}

}  // namespace pointuq
