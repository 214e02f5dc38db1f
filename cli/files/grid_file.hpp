#pragma once

#include "files/field_variable.hpp"
#include "files/grid_recognition.hpp"
#include "files/output_file.hpp"

namespace tesseral::cli {

/// Every variable that lies on one-dimensional latitudes and longitudes.
std::vector<FieldVariable> find_fields(const NetcdfFile& file);

/// The fields of a file, which lie on one global grid. Each reads as the stored [lat, lon].
class GridFile {
 public:
  /// Takes the named variables, or all that have a latitude and a longitude.
  GridFile(const NetcdfFile& file, const std::vector<std::string>& names);

  const StoredGrid& stored() const { return stored_; }
  const Grid& grid() const { return stored_.grid; }
  const std::vector<FieldVariable>& variables() const { return variables_; }

 private:
  std::vector<FieldVariable> variables_;
  StoredGrid stored_;
};

/// Adds CF coordinates for a grid without a repeated column, and returns the dimensions of a field.
std::vector<int> define_grid(OutputFile& output, const StoredGrid& stored);

}  // namespace tesseral::cli
