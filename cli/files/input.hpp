#pragma once

#include "files/choice.hpp"
#include "files/domain.hpp"
#include "files/gaps.hpp"
#include "job.hpp"

namespace tesseral::cli {

/// The variables that go through a transform together, by their places in the input.
struct Batch {
  std::vector<std::size_t> variables;
  /// Whether they are u and v.
  bool is_wind = false;
  /// A vorticity depends on its sphere.
  double radius = TransformOptions().radius;
};

/// The chosen variables of the input files. Every rank knows their sizes, and only rank 0 opens the files.
class Input {
 public:
  /// It runs on rank 0, and may add variables to the source.
  using Choice = std::function<VariableChoice(Source&)>;
  enum class Grids { one, several };

  /// The default choice is that of --var. A command that writes also gets the fields that their levels are defined by,
  /// after the chosen ones. Collective.
  Input(const Job& job, Grids grids, const Choice& choose = {});

  const std::vector<Domain>& domains() const { return domains_; }
  std::size_t domain_of(std::size_t variable) const { return domain_of_[variable]; }
  /// That of --grid, or else the one that the input goes to by default. It refuses an input that has no single one.
  const Grid& output_grid() const;
  const std::vector<std::string>& names() const { return names_; }
  /// Whether a variable is only read as the partner of another.
  bool is_unasked(std::size_t variable) const { return variable >= unasked_[0] && variable < unasked_[1]; }
  const std::vector<Batch>& pairs() const { return pairs_; }
  Index fields(std::size_t variable) const { return fields_[variable]; }

  // The rest is for rank 0.
  const Source& source() const { return source_; }
  const std::vector<FieldVariable>& variables() const { return variables_; }
  /// That of --radius, or else the first that the variables have, or else the library's default.
  Sphere sphere_of(const Batch& batch) const;
  const Gaps& gaps(std::size_t variable) const { return gaps_[variable]; }
  /// Fills a row-major host array for each variable with whole fields from `first` on. Coefficients get the form that
  /// is `wanted`. A field that one of them skips is zeros in all. One thread at a time may call it.
  SliceGaps read(const Batch& batch, const CoefficientForm& wanted, Index first, const std::vector<View>& arrays);
  void warn(const std::string& text) { warnings_.push_back(text); }
  /// What the user should know of the result.
  std::vector<std::string> warnings() const;

 private:
  Json open(Grids grids, const Choice& choose);
  Json describe_domains(Grids grids);
  Gaps::Masks read_variable(std::size_t variable, const CoefficientForm& wanted, Index first, const View& fields);
  template <class T>
  void arrange(std::size_t variable, std::span<const T> stored, std::span<T> values);
  void mend_poles(const Batch& wind, Index first, const std::vector<View>& arrays, const SliceGaps& gaps);

  const Options& options_;
  std::vector<Domain> domains_;
  std::vector<std::size_t> domain_of_;
  std::optional<Grid> output_grid_;
  std::string why_no_output_grid_;
  std::vector<std::string> names_;
  std::array<std::size_t, 2> unasked_{};
  std::vector<Batch> pairs_;
  std::vector<Index> fields_;

  Source source_;
  std::vector<FieldVariable> variables_;
  std::vector<Gaps> gaps_;
  std::vector<std::string> warnings_;
  std::map<std::size_t, double> repeat_differences_;
  std::map<std::vector<std::size_t>, Index> rebuilt_pole_rows_;
};

}  // namespace tesseral::cli
