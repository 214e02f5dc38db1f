#pragma once

#include "files/value_coding.hpp"

namespace tesseral::cli {

/// A numeric variable as a sequence of fields. Its `field_axes` make up one field, and the other dimensions count them.
class FieldVariable {
 public:
  FieldVariable(const NetcdfFile& file, const Variable& variable, std::vector<int> field_axes);

  const Variable& variable() const { return *variable_; }
  const std::string& name() const { return variable_->name; }
  const std::vector<Dimension>& leading() const { return leading_; }
  const Dimension& field_dimension(int index) const { return variable_->dimensions[field_axes_[index]]; }
  Index fields() const;
  /// The numbers in one field.
  Index field_size() const { return field_size_; }

  /// Keeps one entry of a leading dimension, if the variable has that dimension.
  bool select(const std::string& dimension, Index index);
  /// A field's index along each leading dimension of the file.
  std::vector<Index> position(Index field) const;
  /// Lets netCDF keep the chunks that consecutive fields share, so that none is decompressed twice; or lets them go.
  void keep_chunks(bool keeps) const;

  /// Whole fields from `first` on, each row-major in the order of `field_axes`. Missing values are NaN, and counted.
  template <class T>
  Index read(Index first, std::span<T> values) const;
  std::vector<double> read(Index field) const;

 private:
  template <class T>
  void read_run(Index first, std::span<T> values) const;

  const NetcdfFile* file_;
  const Variable* variable_;
  std::vector<int> field_axes_;
  std::vector<int> leading_axes_;
  std::vector<Dimension> leading_;
  std::vector<Index> selected_;  ///< Where each leading dimension starts.
  Index field_size_ = 1;
};

std::vector<std::string> names_of(const std::vector<FieldVariable>& variables);

/// The named variables in the order given, or all if none is named. `what` says which variables qualify.
std::vector<FieldVariable> select_variables(const NetcdfFile& file, const std::vector<FieldVariable>& available,
                                            const std::vector<std::string>& names, const std::string& what);

}  // namespace tesseral::cli
