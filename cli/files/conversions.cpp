// The commands that turn each variable of a file into coefficients, or put it on a grid.

#include "commands.hpp"
#include "files/progress.hpp"
#include "files/scalars.hpp"
#include "files/vector_choice.hpp"

namespace tesseral::cli {
namespace {

/// The input of a command, with the vectors among its variables. Collective.
class InputWithVectors : public Input {
 public:
  /// `choose` runs on rank 0.
  InputWithVectors(const Job& job, const std::function<VectorChoice(Source&)>& choose, VectorChoice choice = {})
      : Input(job, [&](Source& source) { return (choice = choose(source)).names; }) {
    const Json found = job.from_root([&] { return describe(choice); });
    for (const Json& pair : found["pairs"]) by_radius_[pair["radius"]].push_back({pair["places"], !coefficients()});
    unasked_ = {found["unasked"][0], found["unasked"][1]};
  }

  /// A vorticity depends on its sphere.
  const std::map<double, std::vector<Batch>>& vectors_by_radius() const { return by_radius_; }

  std::vector<Batch> vectors() const {
    std::vector<Batch> all;
    for (const auto& [radius, pairs] : by_radius_) all.insert(all.end(), pairs.begin(), pairs.end());
    return all;
  }

  /// One for each variable, but for the partners that nobody asked for.
  std::vector<Output::Entry> entries_on_grid() const {
    std::vector<Output::Entry> entries = Output::same_as(*this);
    for (const Batch& pair : vectors()) {
      for (const std::size_t component : pair.variables) entries[component].from = pair;
    }
    entries.erase(entries.begin() + unasked_[0], entries.begin() + unasked_[1]);
    return entries;
  }

  /// Finishes the output, and tells the user what became of the vectors.
  void finish(Output& output, const char* what) const {
    Json facts = Json::object();
    std::string notes;
    for (const Batch& pair : vectors()) {
      const WindNames components{names()[pair.variables[0]], names()[pair.variables[1]]};
      facts["winds"].push_back(components);
      notes += printable(components[0] + " and " + components[1]) + " were " + what + ".\n";
    }
    output.finish(notes, facts);
  }

 private:
  Json describe(const VectorChoice& choice) const {
    Json found{{"pairs", Json::array()}, {"unasked", {choice.asked, choice.names.size()}}};
    for (const WindNames& pair : choice.pairs) {
      const FieldVariable* u = find_named(variables(), pair[0]);
      const FieldVariable* v = find_named(variables(), pair[1]);
      const Sphere sphere = u->sphere.value_or(v->sphere.value_or(Sphere{TransformOptions().radius, ""}));
      found["pairs"].push_back(
          {{"places", {u - variables().data(), v - variables().data()}}, {"radius", sphere.radius}});
    }
    return found;
  }

  std::map<double, std::vector<Batch>> by_radius_;
  std::array<Index, 2> unasked_{};
};

/// Leaves out what is on a grid, and names that in `left_out`.
VectorChoice choose_coefficients(Source& source, const Options& options, std::vector<std::string>& left_out) {
  VectorChoice choice = restore_components(source, options);
  choice.asked -= std::erase_if(choice.names, [&](const std::string& name) {
    const bool is_on_grid = !source.field(name).space->spectrum;
    if (is_on_grid) left_out.push_back(name);
    return is_on_grid;
  });
  if (choice.names.empty())
    source.refuse(
        "it is not a coefficient file, or those variables are on a grid; `tesseral analyze` writes "
        "coefficients, and `tesseral regrid` moves fields to another grid");
  return choice;
}

/// Writes the entries that are components.
void move_vectors(TransformPlan plan, InputWithVectors& input, const std::vector<Output::Entry>& entries,
                  Output& output, Progress& progress) {
  for (const auto& [radius, pairs] : input.vectors_by_radius()) {
    plan.radius = radius;
    auto back = plan.on<VectorSHT>(input.output_grid());
    auto there = input.coefficients() ? std::nullopt : std::optional(plan.on<VectorSHT>(input));
    Spectra spectra(plan.job, input, there ? *there : back, progress.slice());
    std::array components{Slice(plan.job, back, Layout::Space::grid, progress.slice()),
                          Slice(plan.job, back, Layout::Space::grid, progress.slice())};
    for (const Batch& pair : pairs) {
      progress.for_each_slice(input.fields(pair.variables[0]), 2, [&](Index first, Index count) {
        spectra.read(pair, first, count);
        back.synthesis(spectra[0].block(count), spectra[1].block(count), components[0].block(count),
                       components[1].block(count));
        for (const std::size_t part : {0, 1}) {
          const auto entry = std::ranges::find(entries, pair.variables[part], &Output::Entry::like);
          if (entry != entries.end()) components[part].write(output, entry - entries.begin(), first, count);
        }
      });
    }
  }
}

void write_on_grid(const TransformPlan& plan, InputWithVectors& input) {
  ScalarPath scalars(plan, input);
  const std::vector<Output::Entry> entries = input.entries_on_grid();
  Output output(plan.job, input, scalars.back(), Layout::Space::grid, entries);
  {
    Progress progress(plan.job, slice_size(input, plan.spectrum, input.output_grid()), input.total_fields());
    move_vectors(plan, input, entries, output, progress);
    scalars.move(entries, output, progress);
  }
  input.finish(output, input.coefficients() ? "made from their vorticity and divergence" : "moved as a vector");
}

/// Each component gives way to the vorticity or the divergence. Only rank 0 knows their attributes.
std::vector<Output::Entry> coefficient_entries(const Job& job, const InputWithVectors& input) {
  std::vector<Output::Entry> entries = Output::same_as(input);
  std::vector<std::string> taken = input.names();
  for (const Batch& pair : input.vectors()) {
    for (const std::size_t component : pair.variables) entries[component].from = pair;
    job.on_root([&] {
      for (const Output::Entry& entry : analyzed_entries(input, pair, taken))
        taken.push_back((entries[entry.like] = entry).name);
    });
  }
  return entries;
}

void write_coefficients(const Batch& batch, const Input& input, Spectra& spectra, Output& output, Progress& progress) {
  progress.for_each_slice(input.fields(batch.variables[0]), std::ssize(batch.variables), [&](Index first, Index count) {
    spectra.read(batch, first, count);
    for (std::size_t part = 0; part < batch.variables.size(); ++part)
      spectra[part].write(output, batch.variables[part], first, count);
  });
}

}  // namespace

void analyze(const Job& job) {
  InputWithVectors input(job, [&](const Source& source) {
    VectorChoice choice = choose_vectors(source, job.options());
    for (const WindNames& pair : choice.pairs) check_signs(source, pair);
    return choice;
  });
  const Spectrum kept = spectrum_for(job.options(), input);
  TransformPlan plan{job, Spectrum::trapezoidal(kept.truncation(), kept.max_order(), job.options().convention),
                     SpectralLayout::rectangular};
  auto sht = plan.on<RealSHT>(input);
  const std::vector<Output::Entry> entries = coefficient_entries(job, input);
  Output output(job, input, sht, Layout::Space::coefficients, entries);
  {
    Progress progress(job, slice_size(input, kept, input.grid()), input.total_fields());
    for (const auto& [radius, pairs] : input.vectors_by_radius()) {
      plan.radius = radius;
      auto vector = plan.on<VectorSHT>(input);
      Spectra spectra(job, input, vector, progress.slice());
      for (const Batch& pair : pairs) write_coefficients(pair, input, spectra, output, progress);
    }
    Spectra spectra(job, input, sht, progress.slice());
    for (const Output::Entry& entry : entries) {
      if (entry.from.variables.size() == 1) write_coefficients(entry.from, input, spectra, output, progress);
    }
  }
  input.finish(output, "written as their vorticity and divergence");
}

void synthesize(const Job& job) {
  std::vector<std::string> left_out;
  InputWithVectors input(job, [&](Source& source) { return choose_coefficients(source, job.options(), left_out); });
  if (!left_out.empty()) input.warn("what is on a grid already was left out: " + joined(left_out));
  const Grid& grid = input.output_grid();
  const CoefficientForm form = input.coefficients().value();
  const Index order = std::min(form.spectrum.truncation(), form.spectrum.max_order());
  if (2 * order >= grid.longest_ring()) {
    input.warn("orders reach " + std::to_string(order) + ", and rings of " + std::to_string(grid.longest_ring()) +
               " points alias those from " + std::to_string((grid.longest_ring() + 1) / 2) +
               " on; `regrid` truncates first");
  }
  write_on_grid({job, form.spectrum, form.layout}, input);
}

void regrid(const Job& job) {
  const Options& options = job.options();
  InputWithVectors input(
      job, [&](Source& source) { return choose_vectors(source, options, restore_components(source, options)); });
  write_on_grid({job, spectrum_for(options, input, input.output_grid().max_exact_truncation())}, input);
}

}  // namespace tesseral::cli
