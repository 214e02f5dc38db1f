#pragma once

#include "files/field_variable.hpp"
#include "files/grid_recognition.hpp"
#include "files/output_file.hpp"

// The format is described in docs/files.md.

namespace tesseral::cli {

bool is_coefficient_file(const NetcdfFile& file);

/// The coefficients of a file. Each field reads as [degree, order, 2].
class CoefficientFile {
 public:
  /// Takes the named variables, or all.
  CoefficientFile(const NetcdfFile& file, const std::vector<std::string>& names);

  const Spectrum& spectrum() const { return spectrum_; }
  const StoredGrid& source_grid() const { return source_grid_; }
  const std::vector<FieldVariable>& variables() const { return variables_; }

 private:
  Spectrum spectrum_;
  StoredGrid source_grid_;
  std::vector<FieldVariable> variables_;
};

/// Adds the format's attributes and coordinates, and returns the dimensions of a field.
std::vector<int> define_coefficients(OutputFile& output, const Spectrum& spectrum, const StoredGrid& source_grid);

/// The global attributes that belong to the format, and not to the data.
std::vector<std::string> coefficient_attribute_names();

}  // namespace tesseral::cli
