#include "files/open_source.hpp"

#include <filesystem>
#include <fstream>

#include "cf/cf_source.hpp"
#include "grib/grib_source.hpp"
#include "netcdf/netcdf_file.hpp"
#include "source/joined_source.hpp"
#include "source/json_forms.hpp"
#include "source/selection.hpp"
#include "zarr/zarr_store.hpp"

namespace tesseral::cli {
namespace {

/// What a download often is, whatever its name.
void refuse_wrappings(const std::string& path, const std::string& start) {
  using namespace std::string_view_literals;
  static const std::map<std::string_view, const char*> wrappings{
      {"PK\3\4", "a zip archive; unzip it"},
      {"\x1f\x8b", "compressed with gzip; gunzip it"},
      {"BZh", "compressed with bzip2; bunzip2 it"},
      {"\3757zXZ\0"sv, "compressed with xz; unxz it"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; unzstd it"},
      {"<!doctype html", "a web page; the download has failed"},
      {"<html", "a web page; the download has failed"},
      {"version https://git-lfs", "a pointer of Git LFS; fetch the file"}};
  for (const auto& [mark, cause] : wrappings) {
    if (start.starts_with(mark) || lower_case(trimmed(start)).starts_with(mark))
      throw FileError(path, std::string("it is ") + cause);
  }
  if (start.size() > 262 && start.compare(257, 5, "ustar") == 0)
    throw FileError(path, "it is a tar archive; unpack it");
}

bool is_grib(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error))
    throw FileError(path, error ? error.message() : "it is not a regular file");
  std::string start(4096, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  refuse_wrappings(path, start);
  if (start.starts_with("CDF") || start.find("\x89HDF") < start.find("GRIB")) return false;
  // A bulletin has a header before its first message. The eighth byte of a message is the edition.
  for (std::size_t at = start.find("GRIB"); at != std::string::npos; at = start.find("GRIB", at + 1)) {
    if (at + 7 >= start.size() ? at == 0 : start[at + 7] == 1 || start[at + 7] == 2) return true;
  }
  return false;
}

Source open_files(const std::vector<std::string>& paths) {
  std::vector<std::string> grib_paths;
  Index first_grib = 0;
  std::vector<Source> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
      files.push_back(source_by_conventions(open_zarr(path)));
    } else if (is_grib(path)) {
      if (grib_paths.empty()) first_grib = std::ssize(files);
      grib_paths.push_back(path);
    } else {
      files.push_back(source_by_conventions(std::make_shared<NetcdfFile>(path)));
    }
  }
  if (!grib_paths.empty()) files.insert(files.begin() + first_grib, open_grib(grib_paths));
  return join_sources(std::move(files));
}

StoredGrid grid_named(const std::string& name) {
  if (const std::optional<Index> number = parse_classic_grid(name))
    return StoredGrid(Grid::reduced_gauss(classic_ring_lengths(*number)));
  const Source file = open_files({name});
  const Space& space = *file.fields[0].space;
  if (!space.stored) file.refuse(space.obstacle);
  if (space.spectrum) file.refuse("as the template of --grid, it must hold fields on a grid, and not coefficients");
  for (const FieldVariable& other : file.fields) {
    if (!other.space->matches(space))
      file.refuse("as the template of --grid, it must have one grid, and it has " + space.description() + " and " +
                  other.space->description());
  }
  return space.stored->is_list() ? *space.stored : space.stored->for_output();
}

}  // namespace

Source open_source(const Options& options) {
  Source source = open_files(options.inputs);
  select_entries(source, options);
  return source;
}

void look_up_grid(Job& job) {
  std::shared_ptr<const StoredGrid> stored;
  const Json found = job.from_root([&] {
    stored = std::make_shared<const StoredGrid>(grid_named(job.options().grid_name));
    return to_json(stored->grid);
  });
  job.use_grid(grid_from_json(found), stored);
}

}  // namespace tesseral::cli
