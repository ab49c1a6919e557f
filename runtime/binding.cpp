// The Python side of the kernels.
#include "binding.hpp"

#include <numeric>

#include "back_projection.hpp"
#include "kernels.hpp"
#include "objects.hpp"
#include "outline_colours.hpp"
#include "returns.hpp"

namespace {

template <class Depth>
void bind_back_projection(nb::module_& module) {
  using Slopes = Input<double, -1>;
  using Output = nb::ndarray<double, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;
  module.def("back_project", [](Input<Depth, -1, -1> depth, double scale, Slopes across, Slopes down, Output points) {
    check_same_rows(depth, down, points);
    if (depth.shape(1) != across.size() || points.shape(1) != across.size()) throw std::invalid_argument("the widths differ");
    nb::gil_scoped_release released;
    pointuq::back_project(depth.data(), scale, across.data(), across.size(), down.data(), down.size(), points.data());
  });
  module.def("back_project_rays", [](Input<Depth, -1, -1> depth, double scale, Input<double, -1, -1, 3> rays, Output points) {
    if (rays.size() != 3 * depth.size() || points.size() != rays.size()) throw std::invalid_argument("the sizes differ");
    nb::gil_scoped_release released;
    pointuq::back_project(depth.data(), scale, rays.data(), depth.size(), points.data());
  });
}

void bind_objects(nb::module_& module) {
  using namespace pointuq;
  using Picture = std::tuple<Input<uint8_t, -1, -1, 3>, Input<bool, -1, -1>, double>;
  using Seen = std::tuple<Scan, std::optional<Input<uint8_t, -1, 3>>, std::optional<Picture>>;
  using Settings = std::tuple<int, int, int, std::vector<int>, int, bool, bool>;

  static const auto object_of = [](const Seen& seen) {
    const auto& [points, rgb, picture] = seen;
    if (rgb) check_same_rows(points, *rgb);
    Object object{points.data(), row_count(points), rgb ? rgb->data() : nullptr, {}};
    if (!picture) return object;
    const auto& [pixels, mask, pitch] = *picture;
    check_same_rows(pixels, mask);
    if (pixels.shape(1) != mask.shape(1) || mask.size() > (1u << 30)) throw std::invalid_argument("the mask does not fit");
    object.crop = {pixels.data(), mask.data(), row_count(mask), int(mask.shape(1)), pitch};
    return object;
  };

  module.def("prepare", [](const std::vector<Seen>& seen, Settings settings, int threads) {
    const Layout layout = std::apply([](auto... fields) { return Layout{fields...}; }, settings);
    std::vector<Object> objects;
    for (const Seen& each : seen) objects.push_back(object_of(each));
    Prepared done = without_gil([&] { return prepare(objects, layout, threads, *instruction_sets()[0]); });
    nb::dict inputs;
    inputs["centres"] = to_numpy(std::move(done.centres), 3, layout.centres[0]);
    if (layout.patches) inputs["patches"] = to_numpy(std::move(done.patches), kPatchWidth, layout.centres[0]);
    for (size_t level = 1; level < layout.centres.size(); ++level) {
      const std::string name = "neighbours_" + std::to_string(level);
      inputs[name.c_str()] = to_numpy(std::move(done.neighbours[level - 1]), layout.neighbours, layout.centres[level]);
    }
    return nb::make_tuple(inputs, to_numpy(std::move(done.variances), 3), to_numpy(std::move(done.colours), kColourWidth),
                          to_numpy(std::move(done.outlines), kOutlineWidth), to_numpy(std::move(done.breadths), kBreadthWidth));
  });

  module.def("colour_histogram", [](Input<uint8_t, -1, 3> rgb) {
    std::vector<int32_t> rows(row_count(rgb));
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<float> cue(kColourWidth);
    if (!rows.empty()) colour_histogram(rgb.data(), rows, cue.data());
    return to_numpy(std::move(cue));
  });

  module.def("is_return", [](Scan scan) {
    std::vector<uint8_t> flags(scan.shape(0));
    without_gil([points = scan.data(), out = flags.data(), size = flags.size()] {
      for (size_t row = 0; row < size; ++row) out[row] = is_return(points + 3 * row);
    });
    return to_numpy(std::move(flags));
  });

  module.def("distances_from_median", [](Scan scan) {
    return to_numpy(without_gil([&] { return distances_from_median(scan.data(), row_count(scan)); }));
  });
}

}  // namespace

NB_MODULE(_native, module) {
  using namespace pointuq;

  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    for (const Loops* loops : instruction_sets()) names.emplace_back(loops->name);
    return names;
  });

  module.def("hash_order", [](Scan scan, int limit) {
    return to_numpy(without_gil([&] { return hash_order(scan.data(), row_count(scan), limit); }));
  });

  module.def("without_outliers", [](Scan scan, Rows rows) {
    const auto trim = [&] { return without_outliers(scan.data(), row_count(scan), rows.data(), row_count(rows)); };
    return to_numpy(without_gil(trim), 3);
  });

  module.def("pca_aligned", [](Scan scan, Rows rows, bool turn) {
    Aligned found = without_gil([&] { return pca_aligned(scan.data(), row_count(scan), rows.data(), row_count(rows), turn); });
    return nb::make_tuple(to_numpy(std::move(found.points), 3), to_numpy(std::move(found.variances)));
  });

  module.def("farthest_points", [](Points points, int count, const std::string& instructions) {
    const Loops& loops = instruction_set(instructions);
    return to_numpy(without_gil([&] { return farthest_points(points.data(), row_count(points), count, loops); }));
  });

  module.def("nearest_neighbours", [](Points points, Points queries, int k, const std::string& instructions) {
    const Loops& loops = instruction_set(instructions);
    const auto search = [&] {
      return nearest_neighbours(points.data(), row_count(points), queries.data(), row_count(queries), k, loops);
    };
    return to_numpy(without_gil(search), k);
  });

  module.def("describe_patches", [](Points points, Input<int32_t, -1, -1> neighbours) {
    const auto describe = [&] {
      return describe_patches(points.data(), row_count(points), neighbours.data(), row_count(neighbours),
                              int(neighbours.shape(1)));
    };
    return to_numpy(without_gil(describe), kPatchWidth);
  });

  bind_back_projection<double>(module), bind_back_projection<float>(module), bind_back_projection<uint16_t>(module);
  module.def("votes_against_z", [](Input<double, -1, -1, 3> points) {
    return pointuq::votes_against_z(points.data(), points.shape(0), points.shape(1));
  });
  using Lines = nb::ndarray<const uint8_t, nb::shape<-1, -1, 3>, nb::device::cpu>;  // with any strides
  module.def("outline_colours", [](Input<float, -1, -1> depth, Lines rgb, float jump, int widest_shadow, int reach) {
    check_same_rows(depth, rgb);
    if (depth.shape(1) != rgb.shape(1) || reach < 0) throw std::invalid_argument("the widths differ");
    OutlineColours found;
    without_gil([&, z = depth.view(), colours = rgb.view()] {
      for (size_t line = 0; line < z.shape(0); ++line) {
        const auto colour = [&](int place, int channel) { return colours(line, place, channel); };
        add_outlines(z.shape(1), [&](int place) { return z(line, place); }, colour, {jump, widest_shadow, reach}, found);
      }
    });
    return nb::make_tuple(to_numpy(std::move(found.places)), to_numpy(std::move(found.changes), 2 * reach + 1));
  });
  bind_objects(module);
  bind_encoder(module);
  bind_pose(module);
  bind_views(module);
  bind_tracking(module);
  bind_scene(module);
}
