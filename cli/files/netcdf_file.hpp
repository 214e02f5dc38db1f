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

  // `owner` is a variable's id or NC_GLOBAL. An attribute that is missing is empty. A text may spell a number.
  std::vector<std::string> attribute_names(int owner) const;
  std::string text_attribute(int owner, const char* name) const;
  std::vector<double> number_attribute(int owner, const char* name) const;
  nc_type attribute_type(int owner, const char* name) const;
  /// The names of the groups inside the root group.
  std::vector<std::string> groups() const;

  void check(int status) const;
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  void list_variables();
  void check_classic_size() const;

  std::string path_;
  int id_ = -1;
  std::vector<Variable> variables_;
};

}  // namespace tesseral::cli
