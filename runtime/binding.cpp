// The Python side of the kernels.
#include "binding.hpp"

#include <numeric>

#include "back_projection.hpp"
#include "kernels.hpp"
#include "objects.hpp"
#include "returns.hpp"
#include "scene.hpp"

namespace {

using Edges = Input<int32_t, -1, 2>;

template <class Array>
pointuq::Graph graph_over(const Array& nodes, const Edges& pairs) {
  return {pairs.data(), int64_t(pairs.shape(0)), row_count(nodes)};
}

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
  using Picture = std::tuple<Input<uint8_t, -1, -1, 3>, Input<bool, -1, -1>>;
  using Seen = std::tuple<Scan, std::optional<Input<uint8_t, -1, 3>>, std::optional<Picture>>;
  using Settings = std::tuple<int, int, int, std::vector<int>, int, bool, bool>;

  static const auto object_of = [](const Seen& seen) {
    const auto& [points, rgb, picture] = seen;
    if (rgb) check_same_rows(points, *rgb);
    Object object{points.data(), row_count(points), rgb ? rgb->data() : nullptr, {}};
    if (!picture) return object;
    const auto& [pixels, mask] = *picture;
    check_same_rows(pixels, mask);
    if (pixels.shape(1) != mask.shape(1) || mask.size() > (1u << 30)) throw std::invalid_argument("the mask does not fit");
    object.crop = {pixels.data(), mask.data(), row_count(mask), int(mask.shape(1))};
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
                          to_numpy(std::move(done.outlines), kOutlineWidth));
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

void bind_scene(nb::module_& module) {
  using namespace pointuq;
  using Bounds = std::array<double, 7>;
  using Three = std::array<float, 3>;
  using Four = std::array<double, 4>;
  using Ten = std::array<float, 10>;
  using Sums = Input<double, -1, kSumWidth>;
  using Corners = Input<float, -1, 6>;
  using Borders = Input<float, -1, kBorderWidth>;
  using Flags = nb::ndarray<bool, nb::shape<-1>, nb::c_contig, nb::device::cpu>;
  const auto any = nb::arg();
  const auto or_none = nb::arg().none();

  static const auto surface_of = [](Points centres, Points normals, Points colours, Rows counts, Edges pairs) {
    check_same_rows(centres, normals, colours, counts);
    return Surface{centres.data(), normals.data(), colours.data(), counts.data(), graph_over(centres, pairs)};
  };
  static const auto regions_of = [](Sums sums, Corners boxes, Edges pairs, Borders borders, Rows labels) {
    check_same_rows(sums, boxes, labels), check_same_rows(pairs, borders);
    return Regions{sums.data(), boxes.data(), borders.data(), graph_over(sums, pairs), labels.data()};
  };
  static const auto view_of = [](Ten v) { return View{{v[0], v[1], v[2]}, {v[3], v[4], v[5]}, v[6], v[7], v[8], v[9]}; };

  module.def("group_rows", [](Rows rows, Rows voxels, Points centres, Rows labels) {
    check_same_rows(rows, voxels), check_same_rows(centres, labels);
    Groups found = without_gil([&] {
      return group_rows(rows.data(), voxels.data(), row_count(rows), centres.data(), labels.data(), row_count(labels));
    });
    return nb::make_tuple(to_numpy(std::move(found.rows)), to_numpy(std::move(found.ends)), to_numpy(std::move(found.boxes), 6));
  });

  module.def("flood", [](Scan scan, Input<uint8_t, -1, 3> rgb, Input<bool, -1> taken, int width, Rows seeds,
                         Input<double, 4, 3> placing, std::array<float, 6> box, int margin) {
    check_same_rows(scan, rgb, taken);
    if (width < 1) throw std::invalid_argument("an image needs a pixel");
    const Image image{scan.data(), rgb.data(), taken.data(), row_count(scan) / width, width};
    Outline found = without_gil([&] { return flood(image, seeds.data(), row_count(seeds), placing.data(), box.data(), margin); });
    return nb::make_tuple(to_numpy(std::move(found.rows)), to_numpy(std::move(found.pixels)));
  });

  module.def("upright_box", [](Scan points, Input<double, 3> up) {
    const auto box = without_gil([&] { return upright_box(points.data(), row_count(points), up.data()); });
    return to_numpy(std::vector<double>(box.begin(), box.end()), 3);
  });

  module.def("rasterise", [](Input<float, -1, 3, 3> corners, Four camera, int height, int width) {
    const Pinhole pinhole{camera[0], camera[1], camera[2], camera[3]};
    Raster seen = without_gil([&] { return rasterise(corners.data(), row_count(corners), pinhole, height, width); });
    return nb::make_tuple(to_numpy(std::move(seen.depth), width), to_numpy(std::move(seen.triangles), width));
  });

  module.def("sample_frame", [](Scan scan, Bounds bounds, int count) {
    Sample sample = without_gil([&] { return sample_frame({scan.data(), row_count(scan), bounds}, count); });
    return nb::make_tuple(to_numpy(std::move(sample.rows)), sample.share);
  });

  const auto lift_rows = [](Scan scan, Bounds bounds, Input<double, 4, 3> placing, Input<float, -1, -1, 2> cells,
                            float cell, float ceiling, float slab, std::optional<Flags> claimed) {
    if (claimed) check_same_rows(scan, *claimed);
    const Ground ground{placing.data(), cells.data(), row_count(cells), int(cells.shape(1)), cell, ceiling, slab};
    bool* flags = claimed ? claimed->data() : nullptr;
    Lifted lifted = without_gil([&] { return lift({scan.data(), row_count(scan), bounds}, ground, flags); });
    return nb::make_tuple(to_numpy(std::move(lifted.rows)), to_numpy(std::move(lifted.points), 3));
  };
  module.def("lift", lift_rows, any, any, any, any, any, any, any, or_none);

  module.def("facets", [](Points points, int most) {
    Facets found = without_gil([&] { return facets(points.data(), row_count(points), most); });
    return nb::make_tuple(to_numpy(std::move(found.of_point)), to_numpy(std::move(found.table), kFacetWidth));
  });

  module.def("coplanar", [](Input<float, -1, kFacetWidth> table, float cosine, float distance, float bend, int most) {
    return to_numpy(without_gil([&] { return coplanar(table.data(), row_count(table), {cosine, distance, bend}, most); }));
  });

  const auto voxels_of = [](Points points, float side, std::optional<Input<uint8_t, -1, 3>> rgb, Rows rows) {
    check_same_rows(points, rows);
    if (rgb) check_rows(rows.data(), rows.size(), row_count(*rgb));
    const uint8_t* colours = rgb ? rgb->data() : nullptr;
    Voxels voxels = without_gil([&] { return voxel_grid(points.data(), row_count(points), side, colours, rows.data()); });
    return nb::make_tuple(to_numpy(std::move(voxels.of_point)), to_numpy(std::move(voxels.centres), 3),
                          to_numpy(std::move(voxels.colours), 3), to_numpy(std::move(voxels.counts)),
                          to_numpy(std::move(voxels.pairs), 2));
  };
  module.def("voxel_grid", voxels_of, any, any, or_none, any);

  module.def("close_pairs", [](Points points, float radius) {
    return to_numpy(without_gil([&] { return close_pairs(points.data(), row_count(points), radius); }), 2);
  });

  module.def("components", [](int size, Edges pairs) {
    return to_numpy(without_gil([&] { return components({pairs.data(), int64_t(pairs.shape(0)), size}); }));
  });

  module.def("normals", [](Points points, Edges pairs, Three sensor) {
    const Vector place = Vector::at(sensor.data(), 0);
    return to_numpy(without_gil([&] { return normals(points.data(), graph_over(points, pairs), place); }), 3);
  });

  module.def("supervoxels", [](Points centres, Points axes, Points colours, Rows counts, Edges pairs, int fewest, int most) {
    const Surface surface = surface_of(centres, axes, colours, counts, pairs);
    return to_numpy(without_gil([&] { return supervoxels(surface, fewest, most); }));
  });

  module.def("tally", [](Points centres, Points axes, Points colours, Rows counts, Edges pairs, Rows labels, Three sensor) {
    check_same_rows(centres, labels);
    const Surface surface = surface_of(centres, axes, colours, counts, pairs);
    Tallies found = without_gil([&] { return tally(surface, labels.data(), Vector::at(sensor.data(), 0)); });
    return nb::make_tuple(to_numpy(std::move(found.sums), kSumWidth), to_numpy(std::move(found.boxes), 6),
                          to_numpy(std::move(found.pairs), 2), to_numpy(std::move(found.borders), kBorderWidth));
  });

  module.def("region_features", [](Sums sums, Corners boxes, Edges pairs, Borders borders, Rows labels, Ten view) {
    const Regions regions = regions_of(sums, boxes, pairs, borders, labels);
    return to_numpy(without_gil([&] { return region_features(regions, view_of(view)); }), kRegionWidth);
  });

  module.def("pair_features", [](Sums sums, Corners boxes, Edges pairs, Borders borders, Rows labels, Ten view,
                                 float reach) {
    const Regions regions = regions_of(sums, boxes, pairs, borders, labels);
    Pairs found = without_gil([&] { return pair_features(regions, view_of(view), reach); });
    return nb::make_tuple(to_numpy(std::move(found.pairs), 2), to_numpy(std::move(found.features), kPairWidth));
  });

  module.def("join_best", [](int size, Edges pairs, Input<float, -1> scores, float least) {
    check_same_rows(pairs, scores);
    return to_numpy(without_gil([&] { return join_best({pairs.data(), row_count(pairs), size}, scores.data(), least); }));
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
  bind_objects(module);
  bind_pose(module);
  bind_views(module);
  bind_tracking(module);
  bind_scene(module);
}
