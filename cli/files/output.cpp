#include "files/output.hpp"

#include <cmath>
#include <limits>

#include "arrays.hpp"
#include "grib/grib_writer.hpp"
#include "netcdf/netcdf_writer.hpp"
#include "source/json_forms.hpp"

namespace tesseral::cli {
namespace {

/// Whether it is another quantity than the one that the input has.
bool is_derived(const Output::Entry& entry) {
  const bool is_component = entry.quantity == Quantity::eastward || entry.quantity == Quantity::northward;
  const bool is_derivative = entry.quantity == Quantity::vorticity || entry.quantity == Quantity::divergence;
  return entry.quantity != Quantity::scalar && !(entry.from.is_wind ? is_component : is_derivative);
}

}  // namespace

std::vector<Output::Entry> Output::same_as(const Input& input) {
  std::vector<Entry> entries;
  for (const std::string& name : input.names()) entries.push_back({name, {{entries.size()}}, entries.size()});
  return entries;
}

Output::Output(const Job& job, Input& input, Layout::Space space, const Spectrum& spectrum, std::vector<Entry> entries)
    : job_(job), input_(input), entries_(std::move(entries)) {
  for (const Entry& entry : entries_) {
    // A coefficient file's vectors go there and back on one sphere, whichever it is.
    const std::optional<CoefficientForm>& given = input.domains()[input.domain_of(entry.like)].coefficients;
    const bool is_round_trip = space == Layout::Space::coefficients ||
                               (given && given->layout == SpectralLayout::rectangular && !entry.attributes);
    if (!on_sphere_ && is_derived(entry) && !is_round_trip) on_sphere_ = entry.from;
  }
  job.on_root([&] { open(space, spectrum); });
}

StoredGrid Output::choose_grid() const {
  const Options& options = job_.options();
  StoredGrid own = input_.variables()[0].space->stored_grid().for_output();
  if (options.grid_template) return *options.grid_template;
  if (!options.grid) return own;
  StoredGrid stored(*options.grid);
  stored.latitude_name = own.latitude_name;
  stored.longitude_name = own.longitude_name;
  return stored;
}

bool Output::keeps_points_of(const FieldVariable& variable) const {
  const StoredGrid& given = variable.space->stored_grid();
  return stored_ && !variable.space->spectrum && stored_->grid == given.grid &&
         stored_->columns == (given.is_list() ? given : given.for_output()).columns;
}

void Output::open(Layout::Space space, const Spectrum& spectrum) {
  const Options& options = job_.options();
  const FieldVariable& first = input_.variables()[0];
  if (space == Layout::Space::grid) stored_ = choose_grid();
  OutputPlan plan{options, input_.source(), stored_.value_or(first.space->stored_grid())};
  if (!stored_) plan.spectrum = spectrum;
  if (input_.domains().size() == 1 && keeps_points_of(first)) plan.kept_space = first.space.get();
  plan.replaces_coefficients =
      std::ranges::any_of(input_.domains(), [](const Domain& domain) { return domain.coefficients.has_value(); });
  plan.dtype = options.dtype.value_or(DType::f64);
  plan.step = options.command + " at T" + std::to_string(spectrum.truncation()) +
              (options.lowest_degree > 0 ? " from degree " + std::to_string(options.lowest_degree) : "") +
              (options.taper ? formatted(" tapered to %g", *options.taper) : "") +
              (on_sphere_ ? formatted(" with the radius %.10g m", on_sphere_->radius) : "");
  for (const Entry& entry : entries_) {
    const FieldVariable& like = input_.variables()[entry.like];
    if (options.keep_mask && !keeps_points_of(like))
      throw InputError("--keep-mask needs an output on the grid of the input, which is " + like.space->description());
    OutputVariable& variable =
        plan.variables.emplace_back(OutputVariable{entry.name, &like, entry.attributes.value_or(like.attributes)});
    if (is_derived(entry) || (entry.attributes && entry.quantity != Quantity::scalar))
      variable.derived = entry.quantity;
    variable.may_have_missing_values = input_.gaps(entry.like).reach_output();
    // With a grid mapping, CDO would take the grid for a projection and lose its weights.
    const Sphere sphere = variable.derived ? input_.sphere_of(entry.from) : like.sphere.value_or(Sphere());
    if (!sphere.origin.empty()) variable.attributes.set("earth_radius", sphere.radius);
  }
  writer_ = options.writes_grib ? make_grib_writer(plan) : make_netcdf_writer(plan);
  if (options.variables.empty() && !input_.source().unread_variables.empty())
    input_.warn("what lies on only a part of the grid's dimensions, such as a zonal mean, was left out: " +
                joined(input_.source().unread_variables));
  for (const std::string& warning : writer_->warnings()) input_.warn(warning);
}

template <class T>
void Output::write_field(std::size_t entry, Index field, std::span<T> values, const SliceGaps& gaps) {
  const FieldVariable& like = input_.variables()[entries_[entry].like];
  unsigned overflows = 0;
  for (const T value : values) overflows |= static_cast<unsigned>(!(std::abs(value) <= std::numeric_limits<T>::max()));
  if (overflows != 0)
    input_.source().refuse(entries_[entry].name + " has values that overflow " +
                           name(job_.options().dtype.value_or(DType::f64)));
  std::vector<T> arranged;
  if (stored_ && !stored_->is_plain()) {
    arranged.reserve(values.size());
    for (std::size_t row = 0; row < values.size(); row += stored_->columns.size()) {
      for (const Index column : stored_->columns) arranged.push_back(values[row + column]);
    }
    values = arranged;
  }
  if (gaps.skipped.contains(field)) std::ranges::fill(values, static_cast<T>(missing_value));
  const StoredGrid& given = like.space->stored_grid();
  for (const Gaps::Masks& masks : gaps.masks) {
    if (!masks.contains(field)) continue;
    const std::vector<bool>& mask = masks.at(field);
    for (Index stored = 0, written = 0; stored < std::ssize(mask); ++stored) {
      if (given.repeat && stored % std::ssize(given.columns) == given.repeat) continue;
      if (mask[stored]) values[written] = static_cast<T>(missing_value);
      ++written;
    }
  }
  writer_->write(entry, like.position(field), View(values.data(), {std::ssize(values)}));
}

void Output::write(std::size_t entry, Index first, const View& fields, const SliceGaps& gaps) {
  for (Index field = 0; field < fields.shape()[0]; ++field)
    with_reals(fields.select(0, field), [&](auto values) { write_field(entry, first + field, values, gaps); });
}

void Output::finish(const Transform& sht, std::string notes, const Json& facts) {
  job_.on_root([&] {
    writer_->commit();
    if (on_sphere_) notes += input_.sphere_of(*on_sphere_).note();
  });
  Json report{{"output", job_.options().output}, {"variables", Json::array()}};
  Index total = 0;
  for (const Entry& entry : entries_) {
    report["variables"].push_back(entry.name);
    total += input_.fields(entry.like);
  }
  report.update({{"fields", total}, {"grid", to_json(sht.grid())}, {"spectrum", to_json(sht.spectrum())}});
  if (on_sphere_) report["radius"] = on_sphere_->radius;
  report.update(facts);
  job_.print(report, "Wrote " + printable(job_.options().output) + ": " + describe(sht, total) + '\n' + notes,
             input_.warnings());
}

}  // namespace tesseral::cli
