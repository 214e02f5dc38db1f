#include "grib/grib_source.hpp"

#include <limits>

#include "arrays.hpp"
#include "grib/axis_coordinates.hpp"
#include "grib/repeated_messages.hpp"

namespace tesseral::cli {
namespace {

class MessageReader : public FieldReader {
 public:
  /// By their places, counted row-major.
  using Messages = std::vector<std::pair<Index, IndexEntry>>;

  MessageReader(std::shared_ptr<FieldDecoder> decoder, const FieldVariable& variable, Messages messages)
      : decoder_(std::move(decoder)),
        dimensions_(variable.dimensions),
        space_(variable.space),
        messages_(std::move(messages)) {}

  Index read(const Position& position, const View& fields) override {
    Index missing = 0;
    for (Index i = 0; i < fields.shape()[0]; ++i) {
      with_reals(fields.select(0, i), [&]<class T>(std::span<T> values) {
        if (const IndexEntry* entry = entry_at(position, i)) {
          missing += decoder_->decode(*entry, *space_, values);
        } else {
          std::ranges::fill(values, std::numeric_limits<T>::quiet_NaN());
          missing += std::ssize(values);
        }
      });
    }
    return missing;
  }

  bool has(const Position& position) const override { return entry_at(position, 0) != nullptr; }

  std::string message(const Position& position) const override {
    const IndexEntry* entry = entry_at(position, 0);
    return entry == nullptr ? "" : decoder_->files().bytes_at(entry->location);
  }

 private:
  const IndexEntry* entry_at(const Position& position, Index further) const {
    Index place = 0;
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      place = place * dimensions_[axis].length + position[axis];
    const auto found = std::ranges::lower_bound(messages_, place + further, {}, &Messages::value_type::first);
    return found != messages_.end() && found->first == place + further ? &found->second : nullptr;
  }

  std::shared_ptr<FieldDecoder> decoder_;
  std::vector<Dimension> dimensions_;
  std::shared_ptr<const Space> space_;
  Messages messages_;
};

/// Each short name, followed by the traits and the qualifiers in which the variables that have it differ.
std::vector<std::string> name_variables(const std::vector<IndexedVariable>& all) {
  using Kin = std::pair<std::string, std::array<std::string, 5>>;
  std::map<std::tuple<std::string, std::size_t, std::string>, int> with_trait;
  std::map<std::string, int> with_name;
  std::map<std::pair<Kin, Qualifier>, int> with_qualifier;
  std::map<Kin, int> with_traits;
  for (const IndexedVariable& variable : all) {
    const Kin kin{variable.short_name, variable.traits};
    ++with_name[variable.short_name];
    ++with_traits[kin];
    for (std::size_t i = 0; i < variable.traits.size(); ++i) ++with_trait[{variable.short_name, i, variable.traits[i]}];
    for (const Qualifier& qualifier : variable.qualifiers) ++with_qualifier[{kin, qualifier}];
  }
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const IndexedVariable& variable : all) {
    const Kin kin{variable.short_name, variable.traits};
    std::string name = variable.short_name;
    std::string last_trait;
    for (std::size_t i = 0; i < variable.traits.size(); ++i) {
      if (with_trait[{variable.short_name, i, variable.traits[i]}] < with_name[variable.short_name])
        name += "_" + (last_trait = variable.traits[i]);
    }
    for (const Qualifier& qualifier : variable.qualifiers) {
      if (with_qualifier[{kin, qualifier}] == with_traits[kin]) continue;
      // Not t_percentile_percentile50.
      const std::string label = qualifier.label();
      name += !last_trait.empty() && label.starts_with(last_trait) ? label.substr(last_trait.size()) : "_" + label;
      last_trait.clear();
    }
    std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    names.push_back(distinct_name(name, [&](const std::string& candidate) { return !taken.insert(candidate).second; }));
  }
  return names;
}

/// CDO reads the variables of one time axis only, so they all get the times that any has.
void share_times(std::vector<LeadingAxes>& all) {
  std::set<Level> times;
  for (const LeadingAxes& axes : all) {
    if (axes.has(Key::time)) times.insert(axes.axes()[0].values.begin(), axes.axes()[0].values.end());
  }
  const std::vector<Level> ascending(times.begin(), times.end());
  for (LeadingAxes& axes : all) axes.extend_times(ascending);
}

void place_messages(FieldVariable& variable, const IndexedVariable& indexed, const LeadingAxes& axes,
                    const std::shared_ptr<FieldDecoder>& decoder) {
  std::vector<Index> places = axes.place_messages();
  MessageReader::Messages messages;
  messages.reserve(places.size());
  for (const IndexEntry& entry : indexed.entries) messages.emplace_back(places[messages.size()], entry);
  std::ranges::sort(messages, {}, &MessageReader::Messages::value_type::first);
  std::ranges::sort(places);
  if (std::ssize(places) < variable.fields()) variable.present = std::move(places);
  variable.reader = std::make_shared<MessageReader>(decoder, variable, std::move(messages));
}

FieldVariable variable_for(const IndexedVariable& indexed, const std::string& name, double own_places) {
  FieldVariable variable{{name, {}, indexed.attributes}, indexed.form->space, indexed.form->geometry.size()};
  variable.sphere = indexed.entries[0].form->sphere;
  variable.is_from_grib = true;
  if (!indexed.defect.empty()) variable.defect = name + " " + indexed.defect;
  for (const auto& [key, value] : indexed.qualifiers) {
    if (const std::optional<double> number = real_number(value)) variable.attributes.set("GRIB_" + key, *number);
  }
  if (const double gaps = own_places - static_cast<double>(indexed.entries.size()); gaps > 0) {
    variable.warnings.push_back(
        name + formatted(" has no message for %.0f of the %.0f combinations of its times, steps, members and levels; "
                         "those fields are missing",
                         gaps, own_places));
  }
  if (indexed.short_name.ends_with("_coslat")) {
    variable.warnings.push_back(name +
                                " is the wind times cos(latitude), as spherical harmonics hold it; `wind` gives the "
                                "true wind from vorticity and divergence");
  }
  return variable;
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
  const auto decoder = std::make_shared<FieldDecoder>(std::make_shared<GribFiles>(paths));
  const std::vector<IndexedVariable> index = resolve_repeats(index_messages(decoder->files()), *decoder);
  Source source{.paths = paths, .warnings = decoder->files().warnings()};
  if (index.empty()) source.refuse("it is truncated or damaged: it has no whole GRIB message");
  std::vector<LeadingAxes> axes(index.begin(), index.end());
  for (const std::string& name : name_variables(index))
    source.fields.push_back(variable_for(index[source.fields.size()], name, axes[source.fields.size()].places()));
  share_times(axes);
  AxisCoordinates coordinates(source.companions);
  for (std::size_t i = 0; i < index.size(); ++i) {
    coordinates.describe(source.fields[i], index[i], axes[i]);
    place_messages(source.fields[i], index[i], axes[i], decoder);
  }
  link_surface_pressure(source);
  return source;
}

std::vector<Index> classic_ring_lengths(Index gaussian_number) {
  const std::optional<std::string> sample =
      Message::sample("reduced_gg_pl_" + std::to_string(gaussian_number) + "_grib2");
  if (!sample) {
    throw InputError(
        "ecCodes has no classic reduced grid N" + std::to_string(gaussian_number) +
        "; there are N32, N48, N64, N80, N96, N128, N160, N200, N256, N320, N400, N512, N640, N1024, N1280 and N2000");
  }
  return grid_section_of(Message(*sample)).row_lengths;
}

}  // namespace tesseral::cli
