#pragma once

#include <netcdf.h>

#include "source/source.hpp"

namespace tesseral::cli {

struct NetcdfVariable : Variable {
  int id = 0;
  nc_type type = NC_NAT;

  bool is_numeric() const { return type >= NC_BYTE && type <= NC_UINT64 && type != NC_CHAR; }
};

using NetcdfName = std::array<char, NC_MAX_NAME + 1>;

nc_type netcdf_type(Values::Type type);
/// Refuses a path that netCDF would take for another.
void check_netcdf_path(const std::string& shown, const std::string& absolute);

/// The root group of a local NetCDF file, for reading. Every failure names the file. A command may have more inputs
/// than it can keep open, so only the latest few are, and the others open again on use.
class NetcdfFile {
 public:
  explicit NetcdfFile(std::string path);
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;
  ~NetcdfFile() { close(); }

  /// It holds until the next use of another file.
  int id();
  /// Changes each time that the file is opened or closed.
  int epoch() const { return epoch_; }

  const Attributes& attributes() const { return attributes_; }
  const std::vector<NetcdfVariable>& variables() const { return variables_; }
  const NetcdfVariable* find(const std::string& name) const { return find_named(variables_, name); }
  /// The names of the groups inside the root group.
  const std::vector<std::string>& groups() const { return groups_; }
  /// All of a variable that has one of netCDF's own types.
  Values read(const NetcdfVariable& variable);

  void check(int status) const;
  /// The same for a read of values. `errno` must have been 0 before it.
  void check_read(int status, const NetcdfVariable& variable);
  [[noreturn]] void refuse(const std::string& cause) const { throw FileError(path_, cause); }

 private:
  void close();
  Attributes read_attributes(int owner) const;
  void list_contents();
  std::string missing_filter(const NetcdfVariable& variable);

  std::string path_;
  int id_ = -1;
  int epoch_ = 0;
  Attributes attributes_;
  std::vector<NetcdfVariable> variables_;
  std::vector<std::string> groups_;
};

}  // namespace tesseral::cli
