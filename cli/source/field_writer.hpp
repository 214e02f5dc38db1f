#pragma once

#include "source/source.hpp"

// What the commands know of their outputs, whatever the format.

namespace tesseral::cli {

/// What an output's variable is of the one or two that it is computed from.
enum class Quantity { scalar, eastward, northward, vorticity, divergence, streamfunction, velocity_potential };

struct OutputVariable {
  std::string name;
  /// The input's variable whose leading dimensions and fields it has.
  const FieldVariable* like = nullptr;
  Attributes attributes{};
  /// What it is, if that is something else than `like`.
  std::optional<Quantity> derived{};
  bool may_have_missing_values = false;
};

struct OutputPlan {
  const Options& options;
  const Source& source;
  /// The output's points. For coefficients, the grid that they go to by default.
  StoredGrid stored;
  /// It has one if the fields are coefficients.
  std::optional<Spectrum> spectrum{};
  /// The input's space, if the output stores the same points in the same order.
  const Space* kept_space = nullptr;
  /// Whether the input is a coefficient file, whose global attributes then no longer hold.
  bool replaces_coefficients = false;
  DType dtype = DType::f64;
  /// For the file's history.
  std::string step{};
  std::vector<OutputVariable> variables{};
};

/// A file that is being written. It is pending until commit().
class FieldWriter {
 public:
  FieldWriter() = default;
  FieldWriter(const FieldWriter&) = delete;
  FieldWriter& operator=(const FieldWriter&) = delete;
  virtual ~FieldWriter() = default;

  /// `values` are the real numbers of one field, in the order of the output, with missing_value for those that are
  /// missing.
  virtual void write(std::size_t variable, const Position& position, const View& values) = 0;
  virtual void commit() = 0;
  /// About what was left out.
  virtual std::vector<std::string> warnings() const { return {}; }
};

}  // namespace tesseral::cli
