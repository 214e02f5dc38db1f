#pragma once

#include <map>

#include "files/field_variable.hpp"
#include "files/pending_file.hpp"

namespace tesseral::cli {

/// A netCDF-4 file made from another file. It is pending until commit().
class OutputFile {
 public:
  /// Carries over the source's global attributes, except `dropped`, and adds `step` to its history.
  OutputFile(const std::string& path, const NetcdfFile& source, const std::vector<std::string>& dropped,
             const std::string& step);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void set_attributes(int owner, const Json& attributes);
  /// Adds a dimension with its coordinate variable, and returns the dimension.
  int add_coordinate(const std::string& name, nc_type type, const std::vector<double>& values, const Json& attributes);
  /// Adds a variable with the leading dimensions of `like`, and their coordinates. Its `attributes` are those of `like`
  /// unless they are given.
  int add_fields(const std::string& name, const FieldVariable& like, const std::vector<int>& field_dimensions,
                 DType dtype, const Json& attributes = {});
  /// Copies the variables that need no further dimension, such as the coefficients of hybrid levels.
  void copy_companions();
  /// Writes one row-major field of a variable that add_fields() returned.
  void write_field(int variable, const FieldVariable& like, Index field, const void* values);
  void commit();

 private:
  void check(int status);
  void copy_attributes(int from, int to, const std::vector<std::string>& dropped);
  int copy_dimension(const Dimension& dimension);
  void copy_variable(const Variable& variable);
  std::string copy_auxiliary_coordinates(const FieldVariable& like);
  void store_by_field(int variable, const std::vector<int>& dimensions, const FieldVariable& like);

  const NetcdfFile& source_;
  PendingFile file_;
  int id_ = -1;
  bool has_failed_ = false;
  std::map<int, int> dimensions_;  ///< From the source's ids to this file's.
};

}  // namespace tesseral::cli
