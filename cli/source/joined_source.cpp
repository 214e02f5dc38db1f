#include "source/joined_source.hpp"

#include <set>

#include "source/joined_field.hpp"
#include "source/links.hpp"

namespace tesseral::cli {
namespace {

/// Changes a name in the `coordinates` of a file's fields. Returns whether any had it.
bool rename_coordinate(Source& file, const std::string& from, const std::string& to) {
  bool is_used = false;
  for (FieldVariable& field : file.fields) {
    std::vector<std::string> names = linked_names(field.attributes, "coordinates");
    if (std::ranges::count(names, from) == 0) continue;
    std::ranges::replace(names, from, to);
    field.attributes.set("coordinates", joined(names, " "));
    is_used = true;
  }
  return is_used;
}

/// Whether a variable says when or at what level the fields are, though none names it.
bool places_fields(const Source& file, const Companion& companion) {
  const std::string& name = companion.name;
  return is_hybrid_coefficient(name) || lower_case(name) == "time" || companion.attributes.find("axis") != nullptr ||
         std::ranges::any_of(file.companions, [&](const Companion& other) {
           return std::ranges::count(linked_names(other.attributes), name) > 0;
         });
}

/// For variables of one name that do not run along a joined axis. Returns false if no version stands for all.
bool merge_companions(const std::string& name, std::vector<Source>& files, Source& whole) {
  std::vector<Companion> versions;
  const Source* first = nullptr;
  for (Source& file : files) {
    const Companion* own = find_named(file.companions, name);
    if (own == nullptr) continue;
    if (own->elements() > Companion::max_elements) return false;
    if (first == nullptr) first = &file;
    const std::size_t version =
        std::ranges::find_if(versions, [&](const Companion& other) { return are_alike(other, *own); }) -
        versions.begin();
    if (version == versions.size()) versions.push_back(*own);
    if (version == 0) continue;
    // One file's `height` may be 2 m, and another's 10 m.
    versions[version].name = name + "_" + std::to_string(version + 1);
    if (rename_coordinate(file, name, versions[version].name)) continue;
    if (!places_fields(file, *own)) return false;
    throw FileError(first->name() + " and " + file.name(), "they have different coordinates: " + name + " differs");
  }
  std::ranges::move(versions, std::back_inserter(whole.companions));
  return true;
}

bool add_companion(const Variable& variable, std::vector<Source>& files, const std::vector<JoinedAxis>& axes,
                   Source& whole) {
  for (const JoinedAxis& axis : axes) {
    if (find_named(variable.dimensions, axis.dimension().name) == nullptr) continue;
    std::optional<Companion> joined_companion = axis.join(variable.name, files);
    if (joined_companion) whole.companions.push_back(std::move(*joined_companion));
    return joined_companion.has_value();
  }
  return merge_companions(variable.name, files, whole);
}

std::set<std::string> leading_dimensions(std::span<const Source> files) {
  std::set<std::string> names;
  for (const Source& file : files) {
    for (const FieldVariable& field : file.fields) {
      for (const Dimension& dimension : field.dimensions) names.insert(dimension.name);
    }
  }
  return names;
}

/// Makes the files' companions comparable. A file has no say in a dimension that only other files' fields have.
void prepare_companions(std::vector<Source>& files) {
  const std::set<std::string> all = leading_dimensions(files);
  for (Source& file : files) {
    const std::set<std::string> own = leading_dimensions({&file, 1});
    const auto is_foreign = [&](const Dimension& one) { return all.contains(one.name) && !own.contains(one.name); };
    std::erase_if(file.companions, [&](const Companion& companion) {
      return !is_hybrid_coefficient(companion.name) && std::ranges::any_of(companion.dimensions, is_foreign);
    });
    // Each file may pack its numbers in its own way.
    std::ranges::for_each(file.companions, &Companion::unpack);
  }
}

std::vector<JoinedAxis> find_joined_axes(const std::vector<Source>& files) {
  std::vector<JoinedAxis> axes;
  for (const std::string& name : leading_dimensions(files)) {
    if (std::optional<JoinedAxis> axis = JoinedAxis::along(name, files)) axes.push_back(std::move(*axis));
  }
  return axes;
}

}  // namespace

Source join_sources(std::vector<Source> files) {
  if (files.size() == 1) return std::move(files[0]);
  prepare_companions(files);
  const std::vector<JoinedAxis> axes = find_joined_axes(files);
  Source whole{{}, files[0].attributes};
  whole.other_grid = files[0].other_grid;
  std::set<std::string> seen;
  std::vector<std::string> left_out;
  for (const Source& file : files) {
    std::ranges::copy(file.paths, std::back_inserter(whole.paths));
    std::ranges::copy(file.unread_groups, std::back_inserter(whole.unread_groups));
    std::ranges::copy_if(
        file.unread_variables, std::back_inserter(whole.unread_variables),
        [&](const std::string& name) { return std::ranges::count(whole.unread_variables, name) == 0; });
    for (const Companion& companion : file.companions) {
      if (seen.insert(companion.name).second && !add_companion(companion, files, axes, whole))
        left_out.push_back(companion.name);
    }
  }
  if (!left_out.empty())
    whole.warnings.push_back("the inputs do not agree on " + joined(left_out) + ", which is left out");
  whole.fields = join_fields(files, axes);
  return whole;
}

}  // namespace tesseral::cli
