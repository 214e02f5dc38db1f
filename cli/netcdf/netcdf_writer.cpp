#include "netcdf/netcdf_writer.hpp"

#include "netcdf/output_contents.hpp"
#include "netcdf/output_file.hpp"
#include "source/coefficient_format.hpp"

namespace tesseral::cli {
namespace {

OutputContents contents_of(const OutputPlan& plan) {
  OutputContents contents(
      plan.source,
      plan.spectrum ? SpaceDescription::of_coefficients(*plan.spectrum) : SpaceDescription::of_grid(plan.stored),
      plan.kept_space);
  for (const OutputVariable& variable : plan.variables) {
    Attributes attributes = variable.attributes;
    if (variable.may_have_missing_values || variable.like->present) attributes.set("_FillValue", missing_value);
    contents.add_fields(variable.name, *variable.like, attributes);
  }
  contents.finish();
  return contents;
}

Attributes global_attributes(const OutputPlan& plan) {
  Attributes global = plan.source.attributes;
  const Attributes of_format =
      coefficient_attributes(plan.spectrum.value_or(Spectrum::triangular(0)), plan.stored.for_coefficients());
  if (plan.replaces_coefficients)
    global.erase_if([&](const std::string& name) { return of_format.find(name) != nullptr; });
  if (plan.spectrum) global.update(of_format);
  return global;
}

class NetcdfWriter : public FieldWriter {
 public:
  NetcdfWriter(const OutputPlan& plan, const OutputContents& contents)
      : warnings_(contents.warnings()), file_(plan.options, plan.source) {
    file_.describe(global_attributes(plan), plan.step);
    // netCDF-4 fails on a dimension that is defined after a variable with its name.
    for (const Variable& variable : contents.companions()) file_.add_dimensions(variable);
    for (const Variable& variable : contents.fields()) file_.add_dimensions(variable);
    file_.add(contents.companions());
    for (const Variable& field : contents.fields()) {
      const bool is_sparse = plan.variables[ids_.size()].like->present.has_value();
      ids_.push_back(file_.add_fields(field, contents.field_rank(), plan.dtype, is_sparse));
    }
  }

  void write(std::size_t variable, const Position& position, const View& values) override {
    file_.write_field(ids_[variable], position, values);
  }
  void commit() override { file_.commit(); }
  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  std::vector<std::string> warnings_;
  OutputFile file_;
  std::vector<int> ids_;
};

}  // namespace

std::unique_ptr<FieldWriter> make_netcdf_writer(const OutputPlan& plan) {
  return std::make_unique<NetcdfWriter>(plan, contents_of(plan));
}

}  // namespace tesseral::cli
