#pragma once

#include "netcdf/netcdf_file.hpp"
#include "pending_file.hpp"

namespace tesseral::cli {

/// A netCDF-4 file that is being written. It is pending until commit().
class OutputFile {
 public:
  /// Refuses a path that check_output_path() does.
  OutputFile(const Options& options, const Source& source);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// The global attributes. `step` goes to the top of their history.
  void describe(Attributes attributes, const std::string& step);
  /// Those that are not there yet. Returns the ids of all.
  std::vector<int> add_dimensions(const Variable& variable);
  void add(const std::vector<Companion>& companions);
  /// Adds a variable whose last `field_rank` dimensions are those of one field. Returns its id. The fields that
  /// a sparse one is not given take no space, and read as its _FillValue.
  int add_fields(const Variable& variable, std::size_t field_rank, DType dtype, bool is_sparse);
  /// Writes one row-major field of such a variable. Any thread may call it.
  void write_field(int variable, const Position& position, const ConstView& values);
  void commit();

 private:
  void check(int status);
  int define(const Variable& variable, nc_type type);
  void put_attributes(int owner, const Attributes& attributes, nc_type owner_type);

  const Source& source_;
  PendingFile file_;
  int id_ = -1;
  bool has_failed_ = false;
};

}  // namespace tesseral::cli
