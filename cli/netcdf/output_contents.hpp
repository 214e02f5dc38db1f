#pragma once

#include "netcdf/space_description.hpp"

namespace tesseral::cli {

/// The variables of an output: its own, and the source's companions that still hold for them.
class OutputContents {
 public:
  /// `kept_space` is that of the input, if the output has it too.
  OutputContents(const Source& source, SpaceDescription space, const Space* kept_space);

  /// Adds a variable with the leading dimensions and the coordinates of `like`.
  void add_fields(const std::string& name, const FieldVariable& like, Attributes attributes);
  /// Adds the companions that no field names, and makes sure that no attribute names a variable that is not there.
  void finish();

  std::size_t field_rank() const { return field_dimensions_.size(); }
  const std::vector<Companion>& companions() const { return companions_; }
  const std::vector<Variable>& fields() const { return fields_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  bool has(const std::string& name) const { return names_.contains(name); }
  const Companion* offered(const std::string& name) const;
  bool fits(const Companion& companion) const;
  void carry(const Companion& companion);
  void carry_dimension(const Dimension& dimension);
  bool belongs(const Companion& companion) const;

  const Source& source_;
  const Space* kept_space_;
  std::map<std::string, const Companion*> offered_;
  /// Steps and periods, which hold only for the variables that name them.
  std::set<std::string> of_grib_variables_;
  std::vector<Dimension> field_dimensions_;
  Attributes of_each_field_;
  std::vector<Dimension> dimensions_;  ///< The others.
  std::vector<Companion> companions_;
  std::vector<Variable> fields_;
  std::set<std::string> names_;  ///< Of both.
  std::vector<std::string> warnings_;
};

}  // namespace tesseral::cli
