#include "files/scalars.hpp"

namespace tesseral::cli {

ScalarPath::ScalarPath(const TransformPlan& plan, Input& input)
    : job_(plan.job),
      input_(input),
      there_(input.coefficients() ? std::nullopt : std::optional(plan.on<RealSHT>(input))),
      back_(plan.on<RealSHT>(input.output_grid())) {}

void ScalarPath::move(const std::vector<Output::Entry>& entries, Output& output, Progress& progress) {
  const auto is_scalar = [](const Output::Entry& entry) { return entry.from.variables.size() == 1; };
  if (std::ranges::none_of(entries, is_scalar)) return;
  Spectra spectra(job_, input_, there(), progress.slice());
  Slice target(job_, back_, Layout::Space::grid, progress.slice());
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    if (!is_scalar(entries[entry])) continue;
    progress.for_each_slice(input_.fields(entries[entry].like), 1, [&](Index first, Index count) {
      spectra.read(entries[entry].from, first, count);
      back_.synthesis(spectra[0].block(count), target.block(count));
      target.write(output, entry, first, count);
    });
  }
}

}  // namespace tesseral::cli
