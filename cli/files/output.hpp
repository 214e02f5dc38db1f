#pragma once

#include "files/input.hpp"
#include "files/output_file.hpp"

namespace tesseral::cli {

/// The output file of a command. Only rank 0 opens it, and all ranks hear of its failures.
class Output {
 public:
  /// A variable to write, with the leading dimensions of one of the input's. Without attributes, it has that one's.
  struct Entry {
    std::string name;
    std::size_t like = 0;
    Json attributes{};
  };

  /// One entry for each of the input's variables.
  static std::vector<Entry> same_as(const Input& input);

  /// A file of the fields or the coefficients of `sht`. Collective.
  Output(const Job& job, const Input& input, const Transform& sht, Layout::Space space, std::vector<Entry> entries);

  /// Writes a row-major host array of fields from `first` on. For rank 0.
  void write(std::size_t entry, Index first, const View& fields);
  /// Gives the file its name, and reports. Collective.
  void finish();

 private:
  void open(Layout::Space space);
  template <class T>
  void write_field(std::size_t entry, Index field, std::span<T> values);

  const Job& job_;
  const Input& input_;
  const Transform& sht_;
  std::vector<Entry> entries_;
  std::unique_ptr<OutputFile> file_;
  std::optional<StoredGrid> stored_;
  std::vector<int> ids_;
};

}  // namespace tesseral::cli
