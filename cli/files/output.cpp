#include "files/output.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "arrays.hpp"
#include "files/coefficient_file.hpp"
#include "files/grid_file.hpp"
#include "files/json_forms.hpp"

namespace tesseral::cli {

std::vector<Output::Entry> Output::same_as(const Input& input) {
  std::vector<Entry> entries;
  for (const std::string& name : input.names()) entries.push_back({name, entries.size()});
  return entries;
}

Output::Output(const Job& job, const Input& input, const Transform& sht, Layout::Space space,
               std::vector<Entry> entries)
    : job_(job), input_(input), sht_(sht), entries_(std::move(entries)) {
  job.on_root([&] { open(space); });
}

void Output::open(Layout::Space space) {
  const Options& options = job_.options();
  file_ = std::make_unique<OutputFile>(options.output, input_.file(),
                                       input_.spectrum() || space == Layout::Space::coefficients
                                           ? coefficient_attribute_names()
                                           : std::vector<std::string>(),
                                       options.command + " at T" + std::to_string(sht_.spectrum().truncation()));
  const StoredGrid source = input_.stored_grid().without_repeat();
  if (space == Layout::Space::grid) {
    stored_ = options.grid ? StoredGrid(*options.grid) : source;
    stored_->latitude_name = source.latitude_name;
    stored_->longitude_name = source.longitude_name;
  }
  const std::vector<int> dimensions =
      stored_ ? define_grid(*file_, *stored_) : define_coefficients(*file_, sht_.spectrum(), source);
  for (const Entry& entry : entries_)
    ids_.push_back(
        file_->add_fields(entry.name, input_.variables()[entry.like], dimensions, sht_.dtype(), entry.attributes));
  file_->copy_companions();
}

template <class T>
void Output::write_field(std::size_t entry, Index field, std::span<T> values) {
  unsigned overflows = 0;
  for (const T value : values) overflows |= static_cast<unsigned>(!(std::abs(value) <= std::numeric_limits<T>::max()));
  if (overflows != 0) input_.file().refuse(entries_[entry].name + " has values that overflow " + name(sht_.dtype()));
  std::vector<T> arranged;
  if (stored_ && !stored_->is_plain()) {
    arranged.reserve(values.size());
    for (std::size_t row = 0; row < values.size(); row += stored_->columns.size()) {
      for (const Index column : stored_->columns) arranged.push_back(values[row + column]);
    }
  }
  file_->write_field(ids_[entry], input_.variables()[entries_[entry].like], field,
                     arranged.empty() ? values.data() : arranged.data());
}

void Output::write(std::size_t entry, Index first, const View& fields) {
  for (Index field = 0; field < fields.shape()[0]; ++field)
    with_reals(fields.select(0, field), [&](auto values) { write_field(entry, first + field, values); });
}

void Output::finish() {
  job_.on_root([this] { file_->commit(); });
  Json report{{"output", job_.options().output}, {"variables", Json::array()}};
  Index total = 0;
  for (const Entry& entry : entries_) {
    report["variables"].push_back(entry.name);
    total += input_.fields(entry.like);
  }
  report.update({{"fields", total}, {"grid", to_json(sht_.grid())}, {"spectrum", to_json(sht_.spectrum())}});
  job_.print(report, "Wrote " + job_.options().output + ": " + describe(sht_, total) + '\n', input_.warnings());
}

}  // namespace tesseral::cli
