#pragma once

#include <filesystem>
#include <map>

#include "files/netcdf_file.hpp"

namespace tesseral::cli {

/// A netCDF-4 file made from another file. It is written under a temporary name, so a file that already has its path
/// stays whole until commit().
class OutputFile {
 public:
  /// Carries over the source's global attributes, except `dropped`.
  OutputFile(const std::string& path, const NetcdfFile& source, const std::vector<std::string>& dropped);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void set_attributes(int owner, const Json& attributes);
  /// Adds a dimension with its coordinate variable, and returns the dimension.
  int add_coordinate(const std::string& name, nc_type type, const std::vector<double>& values, const Json& attributes);
  /// Adds a variable with the name, the attributes and the leading dimensions of `like`, and their coordinates.
  int add_fields(const FieldVariable& like, const std::vector<int>& field_dimensions, DType dtype);
  /// Writes one row-major field of a variable that add_fields() returned.
  void write_field(int variable, const FieldVariable& like, Index field, const void* values);
  void commit();

 private:
  void check(int status) const;
  void discard() noexcept;
  void copy_attributes(int from, int to, const std::vector<std::string>& dropped);
  int copy_dimension(const Dimension& dimension);
  void copy_variable(const Variable& variable);

  const NetcdfFile& source_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  int id_ = -1;
  std::map<int, int> dimensions_;  ///< From the source's ids to this file's.
};

}  // namespace tesseral::cli
