// The Python side of segmenting.
#include "binding.hpp"

#include "scene.hpp"

namespace pointuq {
using namespace scene;

namespace {

template <class T, int... Shape>
using Output = nb::ndarray<T, nb::shape<Shape...>, nb::c_contig, nb::device::cpu>;
using Edges = Input<int32_t, -1, 2>;

template <class Array>
Graph graph_over(const Array& nodes, const Edges& pairs) {
  return {pairs.data(), int64_t(pairs.shape(0)), row_count(nodes)};
}

}  // namespace

void bind_scene(nb::module_& module) {
  using Bounds = std::array<double, 7>;
  using Three = std::array<float, 3>;
  using Four = std::array<double, 4>;
  using Ten = std::array<float, 10>;
  using Sums = Input<double, -1, kSumWidth>;
  using Corners = Input<float, -1, 6>;
  using Borders = Input<float, -1, kBorderWidth>;
  using Seen = std::tuple<Input<float, -1, -1>, Input<float, 3, 3>>;
  using Relief = Output<int8_t, -1>;
  using Picture = std::tuple<Input<uint8_t, -1, -1, 3>, Relief, Output<int16_t, -1>>;
  using Faceted = std::tuple<Points, Rows, Input<float, -1, kFacetWidth>>;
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
  static const auto view_of = [](Ten v, const Seen& given) {
    const auto& [depths, projection] = given;
    const RangeImage ranges{depths.data(), row_count(depths), int(depths.shape(1)), projection.data()};
    return View{{v[0], v[1], v[2]}, {v[3], v[4], v[5]}, v[6], v[7], v[8], v[9], ranges};
  };
  static const auto sample_of = [](const Faceted& given) {
    const auto& [points, facet_of, facets] = given;
    check_same_rows(points, facet_of);
    return FacetedSample{points.data(), facet_of.data(), row_count(points), facets.data(), row_count(facets), nullptr};
  };
  static const auto copied = [](const auto& values, size_t width = 0) { return to_numpy(std::vector<float>(values.begin(), values.end()), width); };
  static const auto image_of = [](const Picture& picture) {
    const auto& [rgb, relief, owners] = picture;
    check_same_rows(relief, owners);
    if (rgb.size() != 3 * size_t(row_count(relief))) throw std::invalid_argument("the images differ in their size");
    return ReliefImage{rgb.data(), relief.data(), owners.data(), row_count(rgb), int(rgb.shape(1))};
  };

  module.def("group_rows", [](Rows rows, Rows voxels, Points centres, Rows labels) {
    check_same_rows(rows, voxels), check_same_rows(centres, labels);
    Groups found = without_gil([&] {
      return group_rows(rows.data(), voxels.data(), row_count(rows), centres.data(), labels.data(), row_count(labels));
    });
    return nb::make_tuple(to_numpy(std::move(found.rows)), to_numpy(std::move(found.ends)), to_numpy(std::move(found.boxes), 6));
  });

  const auto gathered = [](Scan points, std::optional<Input<uint8_t, -1, 3>> rgb, Input<int64_t, -1> rows) {
    if (rgb) check_same_rows(points, *rgb);
    const auto own = new_array<double>(rows.size(), 3);
    const auto own_rgb = new_array<uint8_t>(rgb ? rows.size() : 0, 3);
    without_gil([&] { gather_rows(points.data(), rgb ? rgb->data() : nullptr, row_count(points), rows.data(), rows.size(), own.data(), own_rgb.data()); });
    return nb::make_tuple(own, rgb ? nb::cast(own_rgb) : nb::none());
  };
  module.def("gather_rows", gathered, any, or_none, any);

  module.def("silhouette", [](Input<int64_t, -1> pixels, int height, int width, double margin) {
    Silhouette found = without_gil([&] { return silhouette(pixels.data(), pixels.size(), height, width, margin); });
    return nb::make_tuple(to_numpy(std::move(found.mask), found.width), found.top, found.left);
  });

  module.def("drop_ripples", [](Output<int32_t, -1> rows, Output<float, -1, 3> points, Relief relief, Input<uint8_t, -1> contrasts, float highest) {
    check_same_rows(rows, points), check_same_rows(relief, contrasts);
    return without_gil([&] { return drop_ripples(rows.data(), points.data(), row_count(rows), relief.data(), contrasts.data(), row_count(relief), highest); });
  });

  module.def("complete", [](Picture picture, Scan points, Input<double, 4, 3> placing, Rows pixels, int margin) {
    check_same_rows(std::get<1>(picture), points);
    const ReliefImage image = image_of(picture);
    Completed done = without_gil([&] { return complete(image, points.data(), placing.data(), pixels.data(), row_count(pixels), margin); });
    return nb::make_tuple(to_numpy(std::move(done.rows)), to_numpy(std::move(done.holes)));
  });

  module.def("support_contrasts", [](Input<uint8_t, -1, -1, 3> rgb, Relief relief, float grain) {
    if (rgb.size() != 3 * size_t(row_count(relief))) throw std::invalid_argument("the images differ in their size");
    const ReliefImage image{rgb.data(), relief.data(), nullptr, row_count(rgb), int(rgb.shape(1))};
    return to_numpy(without_gil([&] { return support_contrasts(image, grain); }));
  });

  module.def("find_blobs", [](Picture picture, Input<uint8_t, -1> contrasts, float relief, int fewest, int step) {
    check_same_rows(std::get<1>(picture), contrasts);
    const ReliefImage image = image_of(picture);
    nb::list found;
    for (Blob& blob : without_gil([&] { return find_blobs(image, contrasts.data(), {relief, fewest, step}); })) {
      found.append(nb::make_tuple(to_numpy(std::move(blob.pixels)), blob.inner_pixel, blob.length, blob.width, blob.edge, blob.rise, blob.noise,
                                  blob.holes, blob.cut_off, blob.contact, blob.neighbour));
    }
    return found;
  });

  module.def("range_image", [](Scan scan, int columns, int step, Input<double, 4, 3> placing, Three sensor, Corners boxes, float side) {
    Ranges found = without_gil([&] {
      return range_image(scan.data(), row_count(scan), columns, step, placing.data(), Vector::at(sensor.data(), 0), boxes.data(), row_count(boxes), side);
    });
    return nb::make_tuple(to_numpy(std::move(found.depths), found.width), copied(found.projection, 3));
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

  module.def("sample_frame", [](Scan scan, Bounds bounds, int count, bool is_image) {
    Sample sample = without_gil([&] { return (is_image ? sample_image : sample_frame)({scan.data(), row_count(scan), bounds}, count); });
    return nb::make_tuple(to_numpy(std::move(sample.rows)), sample.share, sample.middle, to_numpy(std::move(sample.points), 3));
  });

  module.def("lift", [](Scan scan, Bounds bounds, Input<double, 4, 3> placing, Input<float, -1, -1, 2> cells, float cell,
                        float ceiling, float slab, Relief relief) {
    check_same_rows(scan, relief);
    const HeightMap surface{placing.data(), cells.data(), row_count(cells), int(cells.shape(1)), cell, ceiling, slab};
    Lifted lifted = without_gil([&] { return lift({scan.data(), row_count(scan), bounds}, surface, relief.data()); });
    return nb::make_tuple(to_numpy(std::move(lifted.rows)), to_numpy(std::move(lifted.points), 3));
  });

  module.def("facets", [](Points points, int most) {
    Facets found = without_gil([&] { return facets(points.data(), row_count(points), most); });
    return nb::make_tuple(to_numpy(std::move(found.of_point)), to_numpy(std::move(found.table), kFacetWidth));
  });

  module.def("find_planes", [](Faceted given, Input<bool, -1> flat, float cosine, float distance, float bend, float gap, int most) {
    check_same_rows(std::get<2>(given), flat);
    const FacetedSample sample = sample_of(given);
    nb::list found;
    for (Plane& plane : without_gil([&] { return find_planes(sample, flat.data(), {cosine, distance, bend, gap}, most); })) {
      found.append(nb::make_tuple(to_numpy(std::vector<double>(plane.placing.begin(), plane.placing.end()), 3),
                                  to_numpy(std::move(plane.facets)), copied(plane.reach), plane.deviation, plane.points));
    }
    return found;
  });

  const auto support_of = [](Faceted given, std::optional<Input<uint8_t, -1, 3>> rgb, Input<uint8_t, -1> ties, Input<float, 4, 3> placing,
                             Three sensor, Three limits) {
    check_same_rows(std::get<2>(given), ties);
    FacetedSample sample = sample_of(given);
    if (rgb) check_same_rows(std::get<0>(given), *rgb), sample.rgb = rgb->data();
    FittedSupport found = without_gil([&] {
      return fit_support(sample, ties.data(), placing.data(), Vector::at(sensor.data(), 0), {limits[0], limits[1], limits[2]});
    });
    return nb::make_tuple(to_numpy(std::move(found.cells), 2, found.columns), found.cell, copied(found.outline.reach),
                          copied(found.outline.corners, 2), nb::make_tuple(found.noise[0], found.noise[1]),
                          Three{found.colour.x, found.colour.y, found.colour.z}, to_numpy(std::move(found.facets)));
  };
  module.def("fit_support", support_of, any, or_none, any, any, any, any);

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

  using Around = std::tuple<Input<float, kHeadings>, Input<float, -1, 5>, Input<float, -1, 3>, bool, bool, float>;
  module.def("object_features", [](Sums sums, Corners boxes, Edges pairs, Borders borders, Rows labels, Ten view, Seen ranges,
                                   Around around, Input<float, -1> doubts, int smallest) {
    const Regions regions = regions_of(sums, boxes, pairs, borders, labels);
    const auto& [reach, facets, container, has_support, is_main, level] = around;
    Context context{{}, facets.data(), row_count(facets), container.shape(0) == 5 ? container.data() : nullptr, has_support, is_main, level};
    std::copy_n(reach.data(), kHeadings, context.reach.begin());
    Judged found = without_gil([&] { return object_features(regions, view_of(view, ranges), context, doubts.data(), row_count(doubts), smallest); });
    return nb::make_tuple(to_numpy(std::move(found.labels)), to_numpy(std::move(found.features), kObjectWidth));
  });

  module.def("pair_features", [](Sums sums, Corners boxes, Edges pairs, Borders borders, Rows labels, Ten view,
                                 Seen ranges, float reach) {
    const Regions regions = regions_of(sums, boxes, pairs, borders, labels);
    Pairs found = without_gil([&] { return pair_features(regions, view_of(view, ranges), reach); });
    return nb::make_tuple(to_numpy(std::move(found.pairs), 2), to_numpy(std::move(found.features), kPairWidth));
  });

  module.def("best_pairs", [](int size, Edges pairs, Input<float, -1> scores, float least) {
    check_same_rows(pairs, scores);
    return to_numpy(without_gil([&] { return best_pairs({pairs.data(), row_count(pairs), size}, scores.data(), least); }));
  });
}

}  // namespace pointuq
