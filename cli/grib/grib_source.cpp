#include "grib/grib_source.hpp"

#include <limits>

#include "arrays.hpp"
#include "grib/leading_axes.hpp"

namespace tesseral::cli {
namespace {

/// A message, and which of its variable's fields it is.
struct PlacedMessage {
  Index field;
  Index period;
  Location location;
  std::shared_ptr<const GridForm> form;
};

class MessageReader : public FieldReader {
 public:
  /// The messages are in the order of their fields.
  MessageReader(std::shared_ptr<GribFiles> files, std::vector<Dimension> dimensions,
                std::vector<PlacedMessage> messages)
      : files_(std::move(files)), dimensions_(std::move(dimensions)), messages_(std::move(messages)) {}

  Index read(const std::vector<Index>& position, const View& fields) override {
    Index first = 0;
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      first = first * dimensions_[axis].length + position[axis];
    Index missing = 0;
    for (Index i = 0; i < fields.shape()[0]; ++i)
      with_reals(fields.select(0, i), [&](auto values) { missing += read_field(first + i, values); });
    return missing;
  }

  void rest() override { scanned_ = {}; }

 private:
  template <class T>
  Index read_field(Index field, std::span<T> values) {
    const auto found = std::ranges::lower_bound(messages_, field, {}, &PlacedMessage::field);
    if (found == messages_.end() || found->field != field) {
      std::ranges::fill(values, std::numeric_limits<T>::quiet_NaN());
      return std::ssize(values);
    }
    scanned_.resize(values.size());
    Index missing = 0;
    files_->visit(found->location, [&](Message& message) { missing = message.decode(scanned_); });
    found->form->geometry.arrange<T>(scanned_, values);
    return missing;
  }

  std::shared_ptr<GribFiles> files_;
  std::vector<Dimension> dimensions_;
  std::vector<PlacedMessage> messages_;
  std::vector<double> scanned_;
};

/// The short name, followed by the traits in which the variables that have it differ.
std::string name_among(const IndexedVariable& variable, const std::vector<IndexedVariable>& all,
                       const std::vector<FieldVariable>& named) {
  const auto namesakes = std::ranges::equal_range(all, variable.short_name, {}, &IndexedVariable::short_name);
  std::string name = variable.short_name;
  std::size_t index = 0;
  for (const std::string& trait : variable.traits) {
    const auto differs = [&](const IndexedVariable& other) { return other.traits[index] != trait; };
    if (std::ranges::any_of(namesakes, differs)) name += "_" + trait;
    ++index;
  }
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return distinct_name(name, [&](const std::string& candidate) { return find_named(named, candidate) != nullptr; });
}

/// Gives the variable its reader, and says which messages it has twice or not at all.
void place_messages(FieldVariable& variable, const IndexedVariable& indexed, const LeadingAxes& axes,
                    const std::shared_ptr<GribFiles>& files) {
  std::vector<PlacedMessage> messages;
  messages.reserve(indexed.entries.size());
  for (const IndexEntry& entry : indexed.entries)
    messages.push_back({axes.field_of(entry), entry.period, entry.location, entry.form});
  std::ranges::stable_sort(messages, {}, &PlacedMessage::field);
  variable.sphere = messages[0].form->sphere;
  if (const auto twin = std::ranges::adjacent_find(messages, {}, &PlacedMessage::field); twin != messages.end()) {
    variable.defect =
        variable.name + " has duplicate messages for " + axes.label(twin->field) + ", at " +
        files->describe(twin[0].location) + " and " + files->describe(twin[1].location) +
        (twin[0].period != twin[1].period ? "; they cover periods of different lengths, which grib_copy can set apart"
                                          : "");
  } else if (variable.fields() > std::ssize(messages)) {
    Index absent = 0;
    while (absent < std::ssize(messages) && messages[absent].field == absent) ++absent;
    variable.absence = variable.name + " has no message for " + axes.label(absent) + ": " +
                       std::to_string(variable.fields() - std::ssize(messages)) + " of its " +
                       std::to_string(variable.fields()) + " fields are absent";
  }
  variable.reader = std::make_shared<MessageReader>(files, variable.dimensions, std::move(messages));
}

/// Lets hybrid levels name the surface pressure that they need, so that it goes into an output with them.
void link_surface_pressure(Source& source) {
  std::vector<std::string> pressures{"lnsp", "sp"};
  std::erase_if(pressures, [&](const std::string& name) { return find_named(source.fields, name) == nullptr; });
  for (Companion& levels : source.companions) {
    if (!pressures.empty() && levels.attributes.text("standard_name") == "hybrid_sigma_pressure")
      levels.attributes.set("ancillary_variables", joined(pressures, " "));
  }
}

}  // namespace

Source open_grib(const std::vector<std::string>& paths) {
  const auto files = std::make_shared<GribFiles>(paths);
  const std::vector<IndexedVariable> index = index_messages(*files);
  Source source{.paths = paths, .warnings = files->warnings()};
  if (index.empty()) source.refuse("it is truncated or damaged: it has no whole GRIB message");
  for (const IndexedVariable& indexed : index) {
    const GridForm& form = *indexed.entries[0].form;
    FieldVariable variable{
        {name_among(indexed, index, source.fields), {}, indexed.attributes}, form.space, form.geometry.size()};
    if (!indexed.defect.empty()) variable.defect = variable.name + " " + indexed.defect;
    const LeadingAxes axes(indexed);
    if (axes.fields() > 100 * static_cast<double>(indexed.entries.size())) {
      variable.defect = variable.name +
                        formatted("'s %zu messages span %.3g combinations of time, step, member and level; ",
                                  indexed.entries.size(), axes.fields()) +
                        "the limit is 100 for each message";
    } else {
      axes.describe(variable, source.companions);
      place_messages(variable, indexed, axes, files);
    }
    if (indexed.short_name.ends_with("_coslat")) {
      variable.warnings.push_back(variable.name +
                                  " is the wind times cos(latitude), as spherical harmonics hold it; `wind` gives the "
                                  "true wind from vorticity and divergence");
    }
    source.fields.push_back(std::move(variable));
  }
  link_surface_pressure(source);
  return source;
}

}  // namespace tesseral::cli
