#pragma once

#include <map>
#include <memory>

#include "files/field_variable.hpp"
#include "files/grid_recognition.hpp"

namespace tesseral::cli {

/// The chosen variables of the input file. Every rank knows their sizes, and only rank 0 opens the file.
class Input {
 public:
  enum class Contents { fields, coefficients, either };
  /// Gives the names of the variables to take, or none for all.
  using Choice = std::function<std::vector<std::string>(const NetcdfFile&)>;

  /// The default choice is that of --var. Collective.
  Input(const Job& job, Contents contents, const Choice& choose = {});

  /// That of the fields, or the one that the coefficients came from.
  const Grid& grid() const { return *grid_; }
  /// Only coefficients have one.
  const std::optional<Spectrum>& spectrum() const { return spectrum_; }
  const std::vector<std::string>& names() const { return names_; }
  Index fields(std::size_t variable) const { return fields_[variable]; }
  Index total_fields() const;

  // The rest is for rank 0.
  const NetcdfFile& file() const { return *file_; }
  const StoredGrid& stored_grid() const { return *stored_; }
  const std::vector<FieldVariable>& variables() const { return variables_; }
  /// Fills a row-major host array with fields from `first` on. Missing values are refused, unless --fill replaces them.
  void read(std::size_t variable, Index first, const View& fields);
  void warn(const std::string& text) { warnings_.push_back(text); }
  /// What the user should know of the result.
  std::vector<std::string> warnings() const;

 private:
  Json open(Contents contents, const Choice& choose);
  template <class T>
  void read(std::size_t variable, Index first, std::span<T> values, Index count);
  template <class T>
  void arrange(std::size_t variable, std::span<const T> stored, std::span<T> values);
  [[noreturn]] void refuse_missing(const FieldVariable& variable, Index from) const;

  const Options& options_;
  std::optional<Grid> grid_;
  std::optional<Spectrum> spectrum_;
  std::vector<std::string> names_;
  std::vector<Index> fields_;

  std::unique_ptr<NetcdfFile> file_;
  std::optional<StoredGrid> stored_;
  std::vector<FieldVariable> variables_;
  std::vector<std::string> warnings_;
  std::map<std::size_t, Index> filled_;
  std::map<std::size_t, Index> doubtful_;
  std::map<std::size_t, double> repeat_differences_;
};

}  // namespace tesseral::cli
