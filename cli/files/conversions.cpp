// The commands that turn each variable of a file into coefficients, or put it on a grid.

#include "commands.hpp"
#include "files/progress.hpp"
#include "files/scalars.hpp"
#include "files/wind_pair.hpp"

namespace tesseral::cli {
namespace {

void warn_of_scalar_winds(Input& input, const std::vector<WindNames>& pairs) {
  for (const auto& [u, v] : pairs)
    input.warn(joined({u, v}, " and ") + " were taken as scalars, which blurs a wind across the poles");
}

std::vector<std::string> choose_coefficients(const Source& source, const Options& options, std::string& left_out) {
  std::array<std::vector<std::string>, 2> names;
  for (const std::string& name : options.variables.empty() ? names_of(source.fields) : options.variables)
    names[source.field(name).space->spectrum ? 0 : 1].push_back(name);
  if (names[0].empty())
    source.refuse(
        "it is not a coefficient file, or those variables are on a grid; `tesseral analyze` writes "
        "coefficients, and `tesseral regrid` moves fields to another grid");
  left_out = joined(names[1]);
  return names[0];
}

/// The places of the components of each wind that moves as a vector. It warns of those that do not. For rank 0.
Json plan_winds(const Options& options, Input& input) {
  Winds winds = find_all_winds(input.variables());
  if (!options.u.empty()) {
    const auto is_named = [&](const std::string& name) { return name == options.u || name == options.v; };
    std::erase_if(winds.lone_components, is_named);
    std::erase_if(winds.pairs, [&](const WindNames& pair) { return std::ranges::any_of(pair, is_named); });
    winds.pairs.push_back(choose_wind(input.source(), options).names);
  }
  Json places = Json::array();
  if (options.winds_as_scalars) {
    warn_of_scalar_winds(input, winds.pairs);
    return places;
  }
  for (const std::string& name : winds.lone_components)
    input.warn(name + " was taken as a scalar without the wind's other component, which blurs it across the poles");
  for (const auto& [u_name, v_name] : winds.pairs) {
    const FieldVariable* u = find_named(input.variables(), u_name);
    const FieldVariable* v = find_named(input.variables(), v_name);
    if (const std::string mismatch = wind_mismatch(input.source(), *u, *v); !mismatch.empty()) {
      input.warn(mismatch + "; so they were taken as scalars, which blurs a wind across the poles");
    } else {
      places.push_back({u - input.variables().data(), v - input.variables().data()});
    }
  }
  return places;
}

void move_winds(const TransformPlan& plan, Input& input, const std::vector<Batch>& winds, Output& output,
                Progress& progress) {
  if (winds.empty()) return;
  auto there = plan.on<VectorSHT>(input);
  auto back = plan.on<VectorSHT>(input.output_grid());
  Spectra spectra(plan.job, input, there, progress.slice());
  Slice u(plan.job, back, Layout::Space::grid, progress.slice());
  Slice v(plan.job, back, Layout::Space::grid, progress.slice());
  for (const Batch& wind : winds) {
    progress.for_each_slice(input.fields(wind.variables[0]), 2, [&](Index first, Index count) {
      spectra.read(wind, first, count);
      back.synthesis(spectra[0].block(count), spectra[1].block(count), u.block(count), v.block(count));
      u.write(output, wind.variables[0], first, count);
      v.write(output, wind.variables[1], first, count);
    });
  }
}

}  // namespace

void analyze(const Job& job) {
  Input input(job);
  const Spectrum kept = spectrum_for(job.options(), input);
  job.on_root([&] { warn_of_scalar_winds(input, find_all_winds(input.variables()).pairs); });
  const TransformPlan plan{job, Spectrum::trapezoidal(kept.truncation(), kept.max_order(), job.options().convention),
                           SpectralLayout::rectangular};
  auto sht = plan.on<RealSHT>(input);
  Output output(job, input, sht, Layout::Space::coefficients, Output::same_as(input));
  {
    Progress progress(job, slice_size(input, kept, input.grid()), input.total_fields());
    Spectra spectra(job, input, sht, progress.slice());
    for (std::size_t variable = 0; variable < input.names().size(); ++variable) {
      progress.for_each_slice(input.fields(variable), 1, [&](Index first, Index count) {
        spectra.read({{variable}}, first, count);
        spectra[0].write(output, variable, first, count);
      });
    }
  }
  output.finish();
}

void synthesize(const Job& job) {
  std::string left_out;
  Input input(job, [&](const Source& source) { return choose_coefficients(source, job.options(), left_out); });
  if (!left_out.empty()) input.warn("what is on a grid already was left out: " + left_out);
  const Grid& grid = input.output_grid();
  const CoefficientForm form = input.coefficients().value();
  const Index order = std::min(form.spectrum.truncation(), form.spectrum.max_order());
  if (2 * order >= grid.longest_ring()) {
    input.warn("orders reach " + std::to_string(order) + ", and rings of " + std::to_string(grid.longest_ring()) +
               " points alias those from " + std::to_string((grid.longest_ring() + 1) / 2) +
               " on; `regrid` truncates first");
  }
  ScalarPath path({job, form.spectrum, form.layout}, input);
  const std::vector<Output::Entry> entries = Output::same_as(input);
  Output output(job, input, path.back(), Layout::Space::grid, entries);
  {
    Progress progress(job, slice_size(input, form.spectrum, grid), input.total_fields());
    path.move(entries, output, progress);
  }
  output.finish();
}

void regrid(const Job& job) {
  const Options& options = job.options();
  Input input(job, [&](const Source&) {
    std::vector<std::string> names = options.variables;
    if (!names.empty() && !options.u.empty()) names.insert(names.end(), {options.u, options.v});
    return names;
  });
  const TransformPlan plan{job, spectrum_for(options, input, input.output_grid().max_exact_truncation())};
  ScalarPath path(plan, input);
  std::vector<Output::Entry> entries = Output::same_as(input);
  std::vector<Batch> winds;
  Json facts = Json::object();
  std::string notes;
  for (const Json& places : job.from_root([&] { return plan_winds(options, input); })) {
    const Batch& wind = winds.emplace_back(Batch{places, true});
    const WindNames names{input.names()[wind.variables[0]], input.names()[wind.variables[1]]};
    for (const std::size_t component : wind.variables) entries[component].from = wind;
    facts["winds"].push_back(names);
    notes += printable(names[0] + " and " + names[1]) + " were moved as a vector.\n";
  }
  Output output(job, input, path.back(), Layout::Space::grid, entries);
  {
    Progress progress(job, slice_size(input, plan.spectrum, input.output_grid()), input.total_fields());
    move_winds(plan, input, winds, output, progress);
    path.move(entries, output, progress);
  }
  output.finish(notes, facts);
}

}  // namespace tesseral::cli
