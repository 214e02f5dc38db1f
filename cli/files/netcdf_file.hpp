#pragma once

#include <netcdf.h>

#include <optional>
#include <string>
#include <vector>

#include "job.hpp"

namespace tesseral::cli {

struct Dimension {
  int id = 0;
  std::string name;
  Index length = 0;
  bool unlimited = false;
};

struct Variable {
  int id = 0;
  std::string name;
  nc_type type = NC_NAT;
  std::vector<Dimension> dimensions;

  bool is_numeric() const { return type >= NC_BYTE && type <= NC_UINT64 && type != NC_CHAR; }
};

/// The root group of a local NetCDF file, open for reading. Every failure is an InputError that names the file.
class NetcdfFile {
 public:
  explicit NetcdfFile(std::string path);
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;
  ~NetcdfFile();

  int id() const { return id_; }
  const std::string& path() const { return path_; }
  const std::vector<Variable>& variables() const { return variables_; }
  const Variable* find(const std::string& name) const;

  // `owner` is a variable's id or NC_GLOBAL. An attribute that is missing, or of the other kind, is empty.
  std::vector<std::string> attribute_names(int owner) const;
  std::string text_attribute(int owner, const char* name) const;
  std::vector<double> number_attribute(int owner, const char* name) const;

  void check(int status) const;
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  void list_variables();
  void check_classic_size() const;

  std::string path_;
  int id_ = -1;
  std::vector<Variable> variables_;
};

/// A numeric variable as a sequence of fields. Its `field_axes` make up one field, and the other dimensions count them.
class FieldVariable {
 public:
  FieldVariable(const NetcdfFile& file, const Variable& variable, std::vector<int> field_axes);

  const Variable& variable() const { return *variable_; }
  const std::vector<Dimension>& leading() const { return leading_; }
  Index fields() const { return fields_; }
  /// One field, unpacked, row-major in the order of `field_axes`. A missing or infinite value is refused.
  std::vector<double> read(Index field) const;

 private:
  void unpack(std::vector<double>& values, Index field) const;

  const NetcdfFile* file_;
  const Variable* variable_;
  std::vector<int> field_axes_;
  std::vector<Dimension> leading_;
  Index fields_ = 1;
};

std::vector<std::string> names_of(const std::vector<FieldVariable>& variables);

/// The named variables, or all if none is named. `what` says which variables qualify.
std::vector<FieldVariable> select_variables(const NetcdfFile& file, const std::vector<FieldVariable>& available,
                                            const std::vector<std::string>& names, const std::string& what);

}  // namespace tesseral::cli
