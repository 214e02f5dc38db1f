#pragma once

#include "source/source.hpp"

namespace tesseral::cli {

struct StoredVariable : Variable {
  int id = 0;
  /// It has none if it is of a kind that no command reads, such as a compound.
  std::optional<Values::Type> type{};
  /// Why its values cannot be read, if the file's description already shows that.
  std::string defect{};

  bool is_numeric() const { return type && *type < Values::Type::characters; }
};

/// A part of an array.
struct Box {
  std::vector<std::size_t> start;
  std::vector<std::size_t> count;
};

/// Named arrays with attributes: the root group of a NetCDF file or of a Zarr store. Every failure names the file.
class ArrayFile {
 public:
  explicit ArrayFile(std::string path) : path_(std::move(path)) {}
  ArrayFile(const ArrayFile&) = delete;
  ArrayFile& operator=(const ArrayFile&) = delete;
  virtual ~ArrayFile() = default;

  const std::string& path() const { return path_; }
  const Attributes& attributes() const { return attributes_; }
  const std::vector<StoredVariable>& variables() const { return variables_; }
  const StoredVariable* find(const std::string& name) const;
  /// The variables that have this dimension and no other.
  std::vector<const StoredVariable*> lists_along(const std::string& dimension) const;
  /// The names of the groups inside the root group.
  const std::vector<std::string>& groups() const { return groups_; }
  [[noreturn]] void refuse(const std::string& cause) const { throw FileError(path_, cause); }

  /// All of a variable that has a type.
  Values read(const StoredVariable& variable);
  /// Fills a row-major array of float32 or float64 with the stored numbers. Up to `cache_bytes` of the chunks that they
  /// lie in are kept for the next call.
  virtual void read_box(const StoredVariable& variable, const Box& box, const View& numbers, double cache_bytes) = 0;
  virtual void drop_chunks(const StoredVariable& variable) = 0;
  /// Empty unless the variable has chunks.
  virtual std::vector<std::size_t> chunk_shape(const StoredVariable& variable) = 0;
  /// Whether what was never written reads as netCDF's default fill value.
  virtual bool has_default_fill() const = 0;

 protected:
  virtual Values read_all(const StoredVariable& variable) = 0;
  void set_contents(Attributes attributes, std::vector<StoredVariable> variables, std::vector<std::string> groups);

 private:
  std::string path_;
  Attributes attributes_;
  std::vector<StoredVariable> variables_;
  std::vector<std::string> groups_;
  std::map<std::string, const StoredVariable*> by_name_;
  std::map<std::string, std::vector<const StoredVariable*>> by_only_dimension_;
};

}  // namespace tesseral::cli
