#pragma once

#include "files/input.hpp"
#include "source/field_writer.hpp"

namespace tesseral::cli {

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
    Quantity quantity = Quantity::scalar;
    std::optional<Attributes> attributes{};
  };

  /// One entry for each of the input's variables.
  static std::vector<Entry> same_as(const Input& input);

  /// A file of fields on the input's output grid, or of coefficients. `spectrum` is the highest that goes into it.
  /// Collective.
  Output(const Job& job, Input& input, Layout::Space space, const Spectrum& spectrum, std::vector<Entry> entries);

  const std::vector<Entry>& entries() const { return entries_; }
  /// Writes a row-major host array of the fields from `first` on. For one thread of rank 0 at a time.
  void write(std::size_t entry, Index first, const View& fields, const SliceGaps& gaps);
  /// Gives the file its name, and reports. `sht` has the output's grid and spectrum, `notes` are further lines, and
  /// `facts` further keys. Collective.
  void finish(const Transform& sht, std::string notes, const Json& facts);

 private:
  void open(Layout::Space space, const Spectrum& spectrum);
  StoredGrid choose_grid() const;
  /// Whether a variable of the input has the output's points, in its order.
  bool keeps_points_of(const FieldVariable& variable) const;
  template <class T>
  void write_field(std::size_t entry, Index field, std::span<T> values, const SliceGaps& gaps);

  const Job& job_;
  Input& input_;
  std::vector<Entry> entries_;
  /// The first pair whose results depend on its sphere.
  std::optional<Batch> on_sphere_;
  std::optional<StoredGrid> stored_;
  std::unique_ptr<FieldWriter> writer_;
};

}  // namespace tesseral::cli
