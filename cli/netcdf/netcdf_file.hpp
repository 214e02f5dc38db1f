#pragma once

#include <netcdf.h>

#include <mutex>

#include "cf/array_file.hpp"

namespace tesseral::cli {

using NetcdfName = std::array<char, NC_MAX_NAME + 1>;

nc_type netcdf_type(Values::Type type);
/// Refuses a path that netCDF would take for another.
void check_netcdf_path(const std::string& shown, const std::string& absolute);
/// netCDF takes one thread at a time. Whatever may run beside the program's first thread holds this.
[[nodiscard]] std::unique_lock<std::mutex> lock_netcdf();

/// A local NetCDF file, for reading. A command may have more inputs than it can keep open, so only the latest few are,
/// and the others open again on use.
class NetcdfFile : public ArrayFile {
 public:
  explicit NetcdfFile(std::string path);
  NetcdfFile(const NetcdfFile&) = delete;
  NetcdfFile& operator=(const NetcdfFile&) = delete;
  ~NetcdfFile() override { close(); }

  void read_box(const StoredVariable& variable, const Box& box, const View& numbers, double cache_bytes) override;
  void drop_chunks(const StoredVariable& variable) override;
  std::vector<std::size_t> chunk_shape(const StoredVariable& variable) override {
    return chunk_shapes_.at(variable.id);
  }
  bool has_default_fill() const override { return true; }

  /// It holds until the next use of another file.
  int id();
  void check(int status) const;

 private:
  Values read_all(const StoredVariable& variable) override;
  void close();
  /// Like check(), for a read of values. `errno` must have been 0 before it.
  void check_read(int status, const StoredVariable& variable);
  void set_chunk_cache(const StoredVariable& variable, double bytes);
  Attributes read_attributes(int owner) const;
  void list_contents();
  std::string missing_filter(const StoredVariable& variable);

  int id_ = -1;
  std::vector<std::vector<std::size_t>> chunk_shapes_;
  /// The variables whose chunk cache has been sized since the file was opened.
  std::set<int> cached_;
};

}  // namespace tesseral::cli
