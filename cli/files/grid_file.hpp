#pragma once

#include "files/grid_recognition.hpp"
#include "files/netcdf_file.hpp"
#include "files/output_file.hpp"

namespace tesseral::cli {

/// The fields of a file, which lie on one global grid. Each reads as [lat, lon].
class GridFile {
 public:
  /// Takes the named variables, or all that have a latitude and a longitude.
  GridFile(const NetcdfFile& file, const std::vector<std::string>& names);

  const Grid& grid() const { return grid_; }
  const std::vector<FieldVariable>& variables() const { return variables_; }

 private:
  std::vector<FieldVariable> variables_;
  Grid grid_;
};

/// Adds CF coordinates for `grid`, and returns the dimensions of a field.
std::vector<int> define_grid(OutputFile& output, const Grid& grid);

}  // namespace tesseral::cli
