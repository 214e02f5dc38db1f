#include "support/steps.hpp"

namespace test {

std::vector<std::string> SetShape::spectra() const {
  if (winds) return {"vorticity", "divergence"};
  return {"coefficients"};
}

std::vector<std::string> SetShape::grid_arrays(Op op) const {
  std::vector<std::string> names{winds ? "u" : "values"};
  if (winds) names.emplace_back("v");
  if (op == Op::analysis || op == Op::adjoint_analysis) return names;
  if (derivatives) names.insert(names.end(), {winds ? "u_eastward" : "eastward", winds ? "v_eastward" : "northward"});
  if (winds && spectra_on_grid[0]) names.emplace_back("grid_vorticity");
  if (winds && spectra_on_grid[1]) names.emplace_back("grid_divergence");
  return names;
}

ts::FieldSet make_set(const SetShape& shape, const std::map<std::string, ts::View>& arrays, bool blocked) {
  const auto of = [&](const char* name) { return arrays.contains(name) ? arrays.at(name) : ts::View(); };
  if (!shape.winds)
    return ts::Scalars{of("coefficients"), of("values"), of("eastward"), of("northward"), blocked, shape.owners};
  return ts::Winds{of("vorticity"),       of("divergence"), of("u"),          of("v"), of("grid_vorticity"),
                   of("grid_divergence"), of("u_eastward"), of("v_eastward"), blocked, shape.owners};
}

void run(ts::ModelSHT& sht, Op op, const std::vector<ts::FieldSet>& sets, const ts::Execution& execution) {
  constexpr std::array members{&ts::ModelSHT::analysis, &ts::ModelSHT::adjoint_analysis, &ts::ModelSHT::synthesis,
                               &ts::ModelSHT::adjoint_synthesis};
  (sht.*members.at(static_cast<std::size_t>(op)))(sets, execution);
}

std::vector<SetFields> whole_step(ts::ModelSHT& alone, Op op, std::vector<SetShape> shapes, std::uint64_t seed) {
  const ts::Device device = alone.mesh().group().device();
  std::vector<SetFields> all(shapes.size());
  std::vector<ts::FieldSet> sets;
  for (std::size_t set = 0; set < shapes.size(); ++set) {
    SetShape& shape = shapes[set];
    for (const std::string& name : shape.inputs(op))
      all[set][name] = ts::Tensor::copy_of(whole_noise(alone, op, shape.leading, seed++), device);
    for (const std::string& name : shape.outputs(op))
      all[set][name] =
          filled(nan, shape.leading.concat(output_layout(alone, op).global_shape()), output_dtype(alone, op), device);
    std::map<std::string, ts::View> views;
    for (auto& [name, array] : all[set]) views[name] = array.view();
    shape.owners.clear();
    sets.push_back(make_set(shape, views));
  }
  run(alone, op, sets);
  for (SetFields& fields : all) {
    for (auto& [name, array] : fields) array = ts::Tensor::copy_of(array, ts::Device::cpu());
  }
  return all;
}

}  // namespace test
