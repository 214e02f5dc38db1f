#pragma once

#include "files/input.hpp"

namespace tesseral::cli {

class OutputFile;

/// The output file of a command. Only rank 0 opens it, and all ranks hear of its failures.
class Output {
 public:
  /// A variable to write.
  struct Entry {
    std::string name;
    /// What it is computed from. It is missing where any of those is.
    Batch from;
    /// The input's variable whose leading dimensions it has, and whose attributes unless it has its own.
    std::size_t like = 0;
    std::optional<Attributes> attributes{};
  };

  /// One entry for each of the input's variables.
  static std::vector<Entry> same_as(const Input& input);

  /// A file of the fields or the coefficients of `sht`. If the values depend on the radius, it is recorded. Collective.
  Output(const Job& job, Input& input, const Transform& sht, Layout::Space space, std::vector<Entry> entries,
         bool uses_radius = false);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  /// Writes a row-major host array of the fields from `first` on, which the input has just read. For rank 0.
  void write(std::size_t entry, Index first, const View& fields);
  /// Gives the file its name, and reports. `notes` are further lines, and `facts` further keys. Collective.
  void finish(std::string notes = {}, const Json& facts = Json::object());

 private:
  void open(Layout::Space space);
  const Space* choose_grid();
  std::optional<Sphere> sphere_of(const FieldVariable& variable) const;
  template <class T>
  void write_field(std::size_t entry, Index field, std::span<T> values);
  template <class T>
  void restore_gaps(const Batch& from, Index field, std::span<T> values) const;

  const Job& job_;
  Input& input_;
  const Transform& sht_;
  std::vector<Entry> entries_;
  bool uses_radius_;
  std::unique_ptr<OutputFile> file_;
  std::optional<StoredGrid> stored_;
  std::vector<int> ids_;
};

}  // namespace tesseral::cli
