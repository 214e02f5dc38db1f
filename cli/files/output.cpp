#include "files/output.hpp"

#include <cmath>
#include <limits>

#include "arrays.hpp"
#include "files/output_contents.hpp"
#include "netcdf/output_file.hpp"
#include "source/coefficient_format.hpp"
#include "source/json_forms.hpp"

namespace tesseral::cli {
namespace {

std::vector<Companion> grid_coordinates(const StoredGrid& stored) {
  const auto coordinate = [](const std::string& name, const std::vector<double>& values, const char* meaning,
                             const char* units, const char* axis) {
    return Companion::coordinate(
        name, values, {{"standard_name", meaning}, {"long_name", meaning}, {"units", units}, {"axis", axis}});
  };
  return {coordinate(stored.latitude_name, stored.latitudes, "latitude", "degrees_north", "Y"),
          coordinate(stored.longitude_name, stored.longitudes, "longitude", "degrees_east", "X")};
}

}  // namespace

std::vector<Output::Entry> Output::same_as(const Input& input) {
  std::vector<Entry> entries;
  for (const std::string& name : input.names()) entries.push_back({name, {{entries.size()}}, entries.size()});
  return entries;
}

Output::Output(const Job& job, Input& input, const Transform& sht, Layout::Space space, std::vector<Entry> entries,
               bool uses_radius)
    : job_(job), input_(input), sht_(sht), entries_(std::move(entries)), uses_radius_(uses_radius) {
  job.on_root([&] { open(space); });
}

Output::~Output() = default;

/// Returns the input's space if the output stores the same points in the same order.
const Space* Output::choose_grid() {
  const Space& space = input_.space();
  const StoredGrid own = space.stored_grid().for_output();
  const std::optional<Grid>& asked = job_.options().grid;
  stored_ = asked ? StoredGrid(*asked) : own;
  stored_->latitude_name = own.latitude_name;
  stored_->longitude_name = own.longitude_name;
  return !space.spectrum && stored_->grid == input_.grid() && stored_->columns == own.columns ? &space : nullptr;
}

std::optional<Sphere> Output::sphere_of(const FieldVariable& variable) const {
  if (uses_radius_ && !input_.sphere().origin.empty()) return input_.sphere();
  return variable.sphere;
}

void Output::open(Layout::Space space) {
  const Options& options = job_.options();
  const Space* kept_space = space == Layout::Space::grid ? choose_grid() : nullptr;
  if (options.keep_mask && kept_space == nullptr)
    throw InputError("--keep-mask needs an output on the grid of the input, which is " + input_.space().description());
  OutputContents contents(input_.source(),
                          stored_ ? grid_coordinates(*stored_) : coefficient_coordinates(sht_.spectrum()), kept_space);
  for (const Entry& entry : entries_) {
    const FieldVariable& like = input_.variables()[entry.like];
    Attributes attributes = entry.attributes.value_or(like.attributes);
    if (input_.gaps(entry.like).reach_output()) attributes.set("_FillValue", OutputFile::missing_value);
    // With a grid mapping, CDO would take the grid for a projection and lose its weights.
    if (const std::optional<Sphere> sphere = sphere_of(like)) attributes.set("earth_radius", sphere->radius);
    contents.add_fields(entry.name, like, attributes);
  }
  contents.finish();
  if (options.variables.empty() && !input_.source().unread_variables.empty())
    input_.warn("what lies on only a part of the grid's dimensions, such as a zonal mean, was left out: " +
                joined(input_.source().unread_variables));
  for (const std::string& warning : contents.warnings()) input_.warn(warning);

  Attributes global = input_.source().attributes;
  const Attributes of_format = coefficient_attributes(sht_.spectrum(), input_.space().stored_grid().for_output());
  if (input_.coefficients()) global.erase_if([&](const std::string& name) { return of_format.find(name) != nullptr; });
  if (!stored_) global.update(of_format);
  file_ = std::make_unique<OutputFile>(options, input_.source());
  file_->describe(global, options.command + " at T" + std::to_string(sht_.spectrum().truncation()) +
                              (uses_radius_ ? formatted(" with the radius %.10g m", input_.radius()) : ""));
  // netCDF-4 fails on a dimension that is defined after a variable with its name.
  for (const Variable& variable : contents.companions()) file_->add_dimensions(variable);
  for (const Variable& variable : contents.fields()) file_->add_dimensions(variable);
  for (const Companion& companion : contents.companions()) file_->add(companion);
  for (const Variable& field : contents.fields())
    ids_.push_back(file_->add_fields(field, contents.field_rank(), sht_.dtype()));
}

/// `values` are in the order of the output.
template <class T>
void Output::restore_gaps(const Batch& from, Index field, std::span<T> values) const {
  constexpr auto missing = static_cast<T>(OutputFile::missing_value);
  if (input_.is_skipped(from, field)) std::ranges::fill(values, missing);
  const StoredGrid& given = input_.space().stored_grid();
  for (const std::size_t variable : from.variables) {
    if (!input_.gaps(variable).has_gaps(field)) continue;
    const std::vector<bool>& mask = input_.gaps(variable).mask(field);
    for (Index stored = 0, written = 0; stored < std::ssize(mask); ++stored) {
      if (stored % std::ssize(given.columns) == given.repeat) continue;
      if (mask[stored]) values[written] = missing;
      ++written;
    }
  }
}

template <class T>
void Output::write_field(std::size_t entry, Index field, std::span<T> values) {
  unsigned overflows = 0;
  for (const T value : values) overflows |= static_cast<unsigned>(!(std::abs(value) <= std::numeric_limits<T>::max()));
  if (overflows != 0) input_.source().refuse(entries_[entry].name + " has values that overflow " + name(sht_.dtype()));
  std::vector<T> arranged;
  if (stored_ && !stored_->is_plain()) {
    arranged.reserve(values.size());
    for (std::size_t row = 0; row < values.size(); row += stored_->columns.size()) {
      for (const Index column : stored_->columns) arranged.push_back(values[row + column]);
    }
    values = arranged;
  }
  restore_gaps(entries_[entry].from, field, values);
  file_->write_field(ids_[entry], input_.variables()[entries_[entry].like].position(field), values.data());
}

void Output::write(std::size_t entry, Index first, const View& fields) {
  for (Index field = 0; field < fields.shape()[0]; ++field)
    with_reals(fields.select(0, field), [&](auto values) { write_field(entry, first + field, values); });
}

void Output::finish(std::string notes, const Json& facts) {
  job_.on_root([&] {
    file_->commit();
    if (uses_radius_) notes += input_.sphere().note();
  });
  Json report{{"output", job_.options().output}, {"variables", Json::array()}};
  Index total = 0;
  for (const Entry& entry : entries_) {
    report["variables"].push_back(entry.name);
    total += input_.fields(entry.like);
  }
  report.update({{"fields", total}, {"grid", to_json(sht_.grid())}, {"spectrum", to_json(sht_.spectrum())}});
  if (uses_radius_) report["radius"] = input_.radius();
  const std::string on_quadrature = input_.note_on_quadrature(sht_.spectrum());
  if (!on_quadrature.empty()) report["mode"] = name(AnalysisMode::quadrature);
  notes += on_quadrature;
  report.update(facts);
  job_.print(report, "Wrote " + printable(job_.options().output) + ": " + describe(sht_, total) + '\n' + notes,
             input_.warnings());
}

}  // namespace tesseral::cli
