#include "commands.hpp"

#include <cmath>
#include <memory>

#include "arrays.hpp"
#include "files/coefficient_file.hpp"
#include "files/grid_file.hpp"

namespace tesseral::cli {
namespace {

/// Takes the variables of one file through one operation into another file. Only rank 0 touches the files.
class Conversion {
 public:
  Conversion(const Job& job, bool to_grid) : job_(job), to_grid_(to_grid) {}

  void run() {
    const Options& options = job_.options();
    const Json found = job_.from_root([this] { return open_input(); });
    const Grid grid = options.grid.value_or(grid_from_json(found["grid"]));
    const Spectrum spectrum = to_grid_ ? spectrum_from_json(found["spectrum"]) : spectrum_for(options, grid);
    TransformOptions transform = job_.transform_options(options.dtype.value_or(DType::f64), 0);
    // Synthesis gives true point values on any grid.
    if (to_grid_) transform.mode = AnalysisMode::quadrature;
    RealSHT sht(job_.mesh(), grid, spectrum, transform);

    job_.on_root([&] { open_output(sht); });
    // The slices depend on the sizes alone, so that the mesh cannot change a bit of the result.
    const Index field_size = std::max(grid.points(), 2 * sht.coefficient_layout().global_shape().elements());
    const Index slice =
        std::clamp<Index>((Index{1} << 24) / field_size / 8 * 8, field_size > Index{1} << 24 ? 1 : 8, 64);
    Index total = 0;
    for (std::size_t variable = 0; variable < found["fields"].size(); ++variable) {
      const Index fields = found["fields"][variable];
      for (Index first = 0; first < fields; first += slice)
        convert(sht, variable, first, std::min(slice, fields - first));
      total += fields;
    }
    job_.on_root([this] { output_->commit(); });
    job_.print({{"output", options.output},
                {"variables", found["variables"]},
                {"fields", total},
                {"grid", to_json(grid)},
                {"spectrum", to_json(spectrum)}},
               "Wrote " + options.output + ": " + describe(sht, total) + '\n');
  }

 private:
  Json open_input() {
    input_ = std::make_unique<NetcdfFile>(job_.options().input);
    Json found;
    if (to_grid_) {
      const CoefficientFile file(*input_, job_.options().variables);
      variables_ = file.variables();
      found = {{"grid", to_json(file.source_grid())}, {"spectrum", to_json(file.spectrum())}};
    } else {
      if (is_coefficient_file(*input_))
        input_->refuse("it already holds coefficients; `tesseral synthesize` turns them into fields");
      const GridFile file(*input_, job_.options().variables);
      variables_ = file.variables();
      found = {{"grid", to_json(file.grid())}};
    }
    found["variables"] = names_of(variables_);
    for (const FieldVariable& variable : variables_) found["fields"].push_back(variable.fields());
    return found;
  }

  void open_output(const RealSHT& sht) {
    output_ = std::make_unique<OutputFile>(job_.options().output, *input_, coefficient_attribute_names());
    const std::vector<int> dimensions =
        to_grid_ ? define_grid(*output_, sht.grid()) : define_coefficients(*output_, sht.spectrum(), sht.grid());
    for (const FieldVariable& variable : variables_)
      output_ids_.push_back(output_->add_fields(variable, dimensions, sht.dtype()));
  }

  void convert(RealSHT& sht, std::size_t variable, Index first, Index count) {
    const Layout& from = to_grid_ ? sht.coefficient_layout() : sht.grid_layout();
    const Layout& to = to_grid_ ? sht.grid_layout() : sht.coefficient_layout();
    Tensor source;
    Tensor target;
    Tensor whole;
    job_.together([&] {
      source = to_grid_ ? sht.make_coefficients({count}) : sht.make_grid({count});
      target = to_grid_ ? sht.make_grid({count}) : sht.make_coefficients({count});
      if (!job_.is_root()) return;
      whole = Tensor(Shape{count}.concat(from.global_shape()), source.dtype());
      for (Index field = 0; field < count; ++field) {
        const std::vector<double> values = variables_[variable].read(first + field);
        assign_reals(whole, field * std::ssize(values), values);
      }
    });
    distribute(sht.mesh(), from, whole, source);
    (sht.*(to_grid_ ? &RealSHT::synthesis : &RealSHT::analysis))(source, target, {});
    whole = collect(sht.mesh(), to, target);
    job_.on_root([&] {
      for (Index field = 0; field < count; ++field) {
        const ConstView result = whole.view().select(0, field);
        if (!std::ranges::all_of(reals_of(result), [](double value) { return std::isfinite(value); })) {
          input_->refuse(variables_[variable].variable().name + " has values that overflow " + name(sht.dtype()));
        }
        output_->write_field(output_ids_[variable], variables_[variable], first + field, result.data());
      }
    });
  }

  const Job& job_;
  bool to_grid_;
  std::unique_ptr<NetcdfFile> input_;
  std::vector<FieldVariable> variables_;
  std::unique_ptr<OutputFile> output_;
  std::vector<int> output_ids_;
};

}  // namespace

void analyze(const Job& job) { Conversion(job, false).run(); }

void synthesize(const Job& job) { Conversion(job, true).run(); }

}  // namespace tesseral::cli
