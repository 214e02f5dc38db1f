#include "files/vector_choice.hpp"

#include <set>

namespace tesseral::cli {
namespace {

constexpr const char* eastward_attribute = "tesseral_eastward_component";
constexpr const char* northward_attribute = "tesseral_northward_component";
constexpr std::string_view kept_prefix = "tesseral_component_";
/// Those of a component that do not hold for its vorticity or divergence.
constexpr std::array own_attributes{"standard_name", "long_name", "units"};

constexpr const char* scalar_advice =
    "; taken as a scalar, it would be wrong near the poles. Give a file that has both, name the pair with --u and --v, "
    "or pass --winds-as-scalars";

/// Moves the attributes that describe the component from a vorticity or a divergence to its twin.
FieldVariable split_off_component(FieldVariable& stored, const char* name_attribute) {
  FieldVariable component = stored;
  component.name = stored.attributes.text(name_attribute);
  for (const char* name : own_attributes) {
    component.attributes.erase(name);
    if (const Values* kept = stored.attributes.find(std::string(kept_prefix) + name))
      component.attributes.set(name, *kept);
  }
  for (FieldVariable* variable : {&stored, &component}) {
    variable->attributes.erase_if([](const std::string& name) {
      return name == eastward_attribute || name == northward_attribute || name.starts_with(kept_prefix);
    });
  }
  return component;
}

/// The source's vectors, where the pair of --u and --v overrules what the metadata say.
Vectors vectors_as_told(const Source& source, const Options& options) {
  Vectors vectors = find_vectors(source.fields);
  if (options.u.empty()) return vectors;
  const auto is_named = [&](const std::string& name) { return name == options.u || name == options.v; };
  std::erase_if(vectors.pairs, [&](const WindNames& pair) {
    const bool is_broken = std::ranges::any_of(pair, is_named);
    if (is_broken) std::ranges::copy(pair, std::back_inserter(vectors.lone_components));
    return is_broken;
  });
  std::erase_if(vectors.lone_components, is_named);
  vectors.pairs.push_back(choose_wind(source, options).names);
  return vectors;
}

/// Keeps the pairs that have a variable which was asked for, and adds their partners.
void add_pairs(const Source& source, const std::vector<WindNames>& pairs, VariableChoice& choice) {
  const std::set asked(choice.names.begin(), choice.names.begin() + static_cast<Index>(choice.asked));
  for (const WindNames& pair : pairs) {
    if (!asked.contains(pair[0]) && !asked.contains(pair[1])) continue;
    const FieldVariable& u = source.field(pair[0]);
    if (const std::string mismatch = wind_mismatch(source, u, source.field(pair[1])); !mismatch.empty())
      source.refuse(mismatch + (u.space->spectrum
                                    ? ""
                                    : "; --winds-as-scalars takes them as scalars, which is wrong near the poles"));
    choice.pairs.push_back(pair);
    std::ranges::copy_if(pair, std::back_inserter(choice.names),
                         [&](const std::string& name) { return !asked.contains(name); });
  }
}

}  // namespace

std::vector<WindNames> find_analyzed_vectors(const std::vector<FieldVariable>& fields) {
  std::map<WindNames, WindNames> by_components;
  for (const FieldVariable& field : fields) {
    const WindNames components{field.attributes.text(eastward_attribute), field.attributes.text(northward_attribute)};
    if (!field.space->is_from_analysis || components[0].empty() || components[1].empty()) continue;
    by_components[components][field.attributes.text(std::string(kept_prefix) + "part") == "divergence" ? 1 : 0] =
        field.name;
  }
  std::vector<WindNames> pairs;
  for (const auto& [components, pair] : by_components) {
    if (!pair[0].empty() && !pair[1].empty()) pairs.push_back(pair);
  }
  return pairs;
}

VariableChoice restore_components(Source& source, const Options& options) {
  std::vector<std::string> all = names_of(source.fields);
  std::vector<WindNames> pairs;
  for (const WindNames& stored : find_analyzed_vectors(source.fields)) {
    WindNames& pair = pairs.emplace_back();
    for (const std::size_t part : {0, 1}) {
      FieldVariable twin = split_off_component(*find_named(source.fields, stored[part]),
                                               part == 0 ? eastward_attribute : northward_attribute);
      twin.name = pair[part] =
          distinct_name(twin.name, [&](const std::string& name) { return find_named(source.fields, name) != nullptr; });
      std::ranges::replace(all, stored[part], twin.name);
      source.fields.push_back(std::move(twin));
    }
  }
  VariableChoice choice =
      options.variables.empty() ? VariableChoice::asking_for(all) : VariableChoice::by_options(source, options);
  add_pairs(source, pairs, choice);
  return choice;
}

std::map<std::string, std::string> offer_winds(Source& source, const Options& options, VariableChoice& choice) {
  std::map<std::string, std::string> originals;
  std::vector<WindNames> pairs;
  for (const WindNames& stored : find_vorticities(source.fields)) {
    const std::array given{source.field(stored[0]), source.field(stored[1])};
    if (!given[0].space->spectrum || given[0].space->is_from_analysis || given[0].present != given[1].present ||
        !wind_mismatch(source, given[0], given[1]).empty())
      continue;
    // What follows the name, as in vo_hybrid, tells several pairs apart.
    const std::string suffix = stored[0].substr(std::min(stored[0].find('_'), stored[0].size()));
    WindNames& pair = pairs.emplace_back();
    for (const std::size_t part : {0, 1}) {
      FieldVariable twin = given[part];
      twin.name = pair[part] = distinct_name((part == 0 ? "u" : "v") + suffix, [&](const std::string& name) {
        return find_named(source.fields, name) != nullptr;
      });
      twin.attributes.erase_if([](const std::string& name) {
        return name == "code" || name == "table" || name == "param" ||
               (name.starts_with("GRIB_") && !name.ends_with("Type") && name != "GRIB_typeOfLevel");
      });
      twin.attributes.update(
          wind_attributes(part == 0 ? Quantity::eastward : Quantity::northward, wind_units(given[0], given[1]), false));
      originals[twin.name] = stored[part];
      if (options.variables.empty())
        choice.names.insert(choice.names.begin() + static_cast<Index>(choice.asked++), twin.name);
      source.fields.push_back(std::move(twin));
    }
  }
  add_pairs(source, pairs, choice);
  return originals;
}

VariableChoice choose_vectors(const Source& source, const Options& options, VariableChoice choice) {
  // A grid that no transform takes is the first cause to name.
  if (options.winds_as_scalars || !source.field(choice.names[0]).space->stored) return choice;
  const Vectors vectors = vectors_as_told(source, options);
  for (const std::string& name : vectors.lone_components) {
    if (std::ranges::count(choice.names, name) > 0)
      source.refuse(name + " is one component of a vector, and the other is not there" + scalar_advice);
  }
  add_pairs(source, vectors.pairs, choice);
  return choice;
}

std::array<Output::Entry, 2> analyzed_entries(const Input& input, const Batch& pair,
                                              const std::set<std::string>& taken) {
  const FieldVariable& u = input.variables()[pair.variables[0]];
  const FieldVariable& v = input.variables()[pair.variables[1]];
  const std::string units = wind_units(u, v);
  const bool is_velocity = role_of(u).may_be_velocity;
  WindNames names{is_velocity ? "vorticity" : "curl", "divergence"};
  const auto is_taken = [&](const std::string& name) { return taken.contains(name); };
  if (!is_velocity || std::ranges::any_of(names, is_taken)) {
    for (std::string& name : names) name = distinct_name(name.append("_").append(u.name), is_taken);
  }
  std::array<Output::Entry, 2> entries;
  for (const std::size_t part : {0, 1}) {
    const FieldVariable& component = part == 0 ? u : v;
    const std::string meaning = part == 0 ? "vorticity" : "divergence";
    Attributes attributes = component.attributes;
    for (const char* name : own_attributes) {
      if (const Values* own = component.attributes.find(name)) attributes.set(std::string(kept_prefix) + name, *own);
      attributes.erase(name);
    }
    attributes.update({{"long_name", meaning + " of the vector (" + u.name + ", " + v.name + ")"},
                       {eastward_attribute, u.name},
                       {northward_attribute, v.name},
                       {std::string(kept_prefix) + "part", meaning}});
    if (!units.empty()) attributes.set("units", units == "m s-1" ? "s-1" : "(" + units + ") m-1");
    // The two have one sphere, or only one of them states it.
    if (const std::optional<Sphere> sphere = u.sphere ? u.sphere : v.sphere)
      attributes.set("earth_radius", sphere->radius);
    entries[part] = {names[part], pair, pair.variables[part], part == 0 ? Quantity::vorticity : Quantity::divergence,
                     attributes};
  }
  return entries;
}

}  // namespace tesseral::cli
