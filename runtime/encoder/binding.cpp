// The Python side of the encoder.
#include "../binding.hpp"

#include "../kernels.hpp"
#include "patchnet.hpp"

namespace pointuq {
namespace {

using Vector = Input<float, -1>;

template <class Weights>
std::vector<float> for_each_output(const Weights& weights, const Vector& values) {
  if (values.size() != weights.shape(1)) throw std::invalid_argument("each output needs one value");
  return {values.data(), values.data() + values.size()};
}

}  // namespace

void bind_encoder(nb::module_& module) {
  const auto add_int8 = [](PatchNet& self, std::string name, Input<int8_t, -1, -1> weights, Vector bias, Vector scales) {
    self.layers.try_emplace(name, weights.data(), row_count(weights), for_each_output(weights, scales), for_each_output(weights, bias));
  };
  const auto add_exact = [](PatchNet& self, std::string name, Input<float, -1, -1> weights, Vector bias) {
    self.layers.try_emplace(name, weights.data(), row_count(weights), for_each_output(weights, bias));
  };
  const auto run = [](const PatchNet& self, Input<float, -1, -1, 3> centres, Input<float, -1, -1, kPatchWidth> patches,
                      std::vector<Input<int32_t, -1, -1, -1>> neighbours, int threads, std::string instructions) {
    check_same_rows(centres, patches);
    if (centres.shape(1) != patches.shape(1)) throw std::invalid_argument("each centre needs a patch");
    Grouped objects = {row_count(centres), int(centres.shape(1)), centres.data(), patches.data(), {}};
    for (const auto& level : neighbours) {
      check_same_rows(centres, level);
      objects.levels.push_back({level.data(), int(level.shape(1)), int(level.shape(2))});
    }
    auto [features, descriptors] = without_gil([&] { return self.run(objects, threads, instruction_set(instructions)); });
    return nb::make_tuple(to_numpy(std::move(features.values), features.width), to_numpy(std::move(descriptors.values), descriptors.width));
  };
  nb::class_<PatchNet>(module, "PatchNet")
      .def("__init__", [](PatchNet* self, int heads) { new (self) PatchNet{{}, heads}; })
      .def("add_layer", add_int8)
      .def("add_layer", add_exact)
      .def("run", run);
}

}  // namespace pointuq
