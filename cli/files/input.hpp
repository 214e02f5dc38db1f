#pragma once

#include "files/coefficient_forms.hpp"
#include "files/gaps.hpp"
#include "job.hpp"

namespace tesseral::cli {

/// The variables that go through a transform together, by their places in the input.
struct Batch {
  std::vector<std::size_t> variables;
  /// Whether they are u and v.
  bool is_wind = false;
};

/// The chosen variables of the input files. Every rank knows their sizes, and only rank 0 opens the files.
class Input {
 public:
  /// Gives the names of the variables to take, or none for all. It runs on rank 0, and may add variables.
  using Choice = std::function<std::vector<std::string>(Source&)>;

  /// The default choice is that of --var. A command that writes also gets the fields that their levels are defined by,
  /// after the chosen ones. Collective.
  explicit Input(const Job& job, const Choice& choose = {});

  /// That of the fields. Coefficients have the one that they go to by default.
  const Grid& grid() const { return grid_.value(); }
  /// The full grid of an output.
  const Grid& output_grid() const { return output_grid_.value(); }
  /// Only coefficients have one.
  const std::optional<CoefficientForm>& coefficients() const { return coefficients_; }
  /// That of sphere().
  double radius() const { return radius_; }
  const std::vector<std::string>& names() const { return names_; }
  Index fields(std::size_t variable) const { return fields_[variable]; }
  Index total_fields() const;
  /// The highest degree that it gives unless --mode says otherwise, if that is above the highest exact one.
  std::optional<Index> model_truncation() const;
  /// How it is analyzed up to that spectrum.
  AnalysisMode analysis_mode(const Spectrum& spectrum) const;
  /// A line for the user, if that is by a quadrature that nobody asked for.
  std::string note_on_quadrature(const Spectrum& spectrum) const;

  // The rest is for rank 0.
  const Source& source() const { return source_; }
  const Space& space() const { return *variables_.at(0).space; }
  const std::vector<FieldVariable>& variables() const { return variables_; }
  /// That of --radius, or else the first that a variable has, or else the library's default.
  Sphere sphere() const;
  const Gaps& gaps(std::size_t variable) const { return gaps_[variable]; }
  /// Fills a row-major host array for each variable with whole fields from `first` on, in the form that `sht` takes.
  /// A field that one of them skips is zeros in all.
  void read(const Batch& batch, const Transform& sht, Index first, const std::vector<View>& arrays);
  /// Whether that happened to a field of the latest slice.
  bool is_skipped(const Batch& batch, Index field) const;
  void warn(const std::string& text) { warnings_.push_back(text); }
  /// What the user should know of the result.
  std::vector<std::string> warnings() const;

 private:
  Json open(const Choice& choose);
  void read_variable(std::size_t variable, const Transform& sht, Index first, const View& fields);
  template <class T>
  void arrange(std::size_t variable, std::span<const T> stored, std::span<T> values);
  void mend_poles(const Batch& wind, Index first, const std::vector<View>& arrays);

  const Options& options_;
  std::optional<Grid> grid_;
  std::optional<Grid> output_grid_;
  std::optional<CoefficientForm> coefficients_;
  double radius_ = 0;
  std::vector<std::string> names_;
  std::vector<Index> fields_;

  Source source_;
  std::vector<FieldVariable> variables_;
  std::vector<Gaps> gaps_;
  std::vector<std::string> warnings_;
  std::map<std::size_t, double> repeat_differences_;
  std::map<std::vector<std::size_t>, Index> rebuilt_pole_rows_;
};

/// The degrees and orders that the options ask for. By default those are all that the input can give, up to `most`.
Spectrum spectrum_for(const Options& options, const Input& input, Index most = Spectrum::max_truncation);

}  // namespace tesseral::cli
