#include "files/spectra.hpp"

#include <utility>

#include "files/lane.hpp"
#include "files/slice_arrays.hpp"

namespace tesseral::cli {
namespace {

/// With many variables in each of many files, all are done for a few files before the next few are opened.
std::vector<Spectra> plan_runs(const Job& job, const Input& input, const std::vector<Batch>& batches) {
  // Each has its group of files, its batch, its first field and their number.
  const Json planned = job.from_root([&] {
    std::vector<std::array<Index, 4>> all;
    for (Index batch = 0; batch < std::ssize(batches); ++batch) {
      const FieldVariable& variable = input.variables()[batches[batch].variables[0]];
      const auto group_of = [&](Index field) {
        return variable.reader->file_of(variable.position(field)) / files_in_a_slice;
      };
      const bool is_joined = input.source().paths.size() > files_in_a_slice;
      if (!is_joined) all.push_back({0, batch, 0, variable.fields()});
      for (Index field = 0; is_joined && field < variable.fields(); ++field) {
        if (field == 0 || group_of(field) != all.back()[0]) all.push_back({group_of(field), batch, field, 0});
        ++all.back()[3];
      }
    }
    std::ranges::sort(all);
    return all;
  });
  std::vector<Spectra> runs;
  for (const Json& run : planned) {
    if (run[3] > 0) runs.push_back({run[1], run[2], run[3]});
  }
  return runs;
}

/// Reads one slice ahead of the one that it hands out.
class SliceReader {
 public:
  SliceReader(Input& input, const std::vector<Batch>& batches, Transforms& transforms, Index capacity,
              SliceArrays& arrays)
      : job_(transforms.job()),
        input_(input),
        batches_(batches),
        wanted_(transforms.form()),
        capacity_(capacity),
        arrays_(arrays),
        runs_(plan_runs(job_, input, batches)) {
    job_.together([&] { start_next(); });
  }

  /// With this rank's blocks of what the input has, in place of the coefficients. They hold until the next call.
  std::optional<Spectra> take() {
    if (!ahead_) return std::nullopt;
    Spectra slice;
    job_.together([&] {
      if (job_.is_root()) reading_.get();
      slice = std::move(*ahead_);
      start_next();
    });
    slice.coefficients.resize(batches_[slice.batch].variables.size());
    for (std::size_t part = 0; !arrays_.are_blocks_whole() && part < slice.coefficients.size(); ++part) {
      const View block = arrays_.block(part, slice.count);
      arrays_.spread(std::exchange(slice.coefficients[part], block), block);
    }
    return slice;
  }

 private:
  void start_next() {
    ahead_.reset();
    if (next_run_ == runs_.size()) return;
    Spectra& run = runs_[next_run_];
    Spectra& slice = ahead_.emplace(Spectra{run.batch, run.first, std::min(run.count, capacity_)});
    run.first += slice.count;
    run.count -= slice.count;
    const bool ends_run = run.count == 0;
    if (ends_run) ++next_run_;
    if (!job_.is_root()) return;
    const Batch& batch = batches_[slice.batch];
    turn_ = 1 - turn_;
    for (std::size_t part = 0; part < batch.variables.size(); ++part)
      slice.coefficients.push_back(arrays_.whole(2 * turn_ + part, slice.count));
    reading_ = lane_.add([this, &batch, &slice, ends_run] {
      slice.gaps = input_.read(batch, wanted_, slice.first, slice.coefficients);
      for (const std::size_t variable : batch.variables) {
        if (ends_run) input_.variables()[variable].reader->rest();
      }
    });
  }

  const Job& job_;
  Input& input_;
  const std::vector<Batch>& batches_;
  CoefficientForm wanted_;
  Index capacity_;
  SliceArrays& arrays_;
  /// Consecutive fields of a batch, which are cut into slices.
  std::vector<Spectra> runs_;
  std::size_t next_run_ = 0;
  std::size_t turn_ = 0;
  std::optional<Spectra> ahead_;
  std::future<void> reading_;
  Lane lane_;
};

}  // namespace

Index longest_slice(const Input& input, const std::vector<Batch>& batches, const Transforms& transforms) {
  Index most = 1;
  for (const Batch& batch : batches) most = std::max(most, input.fields(batch.variables[0]));
  return std::min(most, transforms.capacity());
}

void for_each_slice(Input& input, const std::vector<Batch>& batches, Transforms& transforms,
                    std::span<const double> factors, Progress& progress,
                    const std::function<void(const Spectra&)>& visit) {
  if (batches.empty()) return;
  const Job& job = transforms.job();
  const Index capacity = longest_slice(input, batches, transforms);
  SliceArrays coefficients(job, transforms.synthesizer(batches[0]), Layout::Space::coefficients, capacity);
  std::optional<SliceArrays> fields;
  if (!transforms.domain().coefficients)
    fields.emplace(job, transforms.analyzer(batches[0]), Layout::Space::grid, capacity);
  SliceReader reader(input, batches, transforms, capacity, fields ? *fields : coefficients);
  while (std::optional<Spectra> slice = reader.take()) {
    const Batch& batch = batches[slice->batch];
    if (fields) {
      const std::vector<View> given = slice->coefficients;
      for (std::size_t part = 0; part < given.size(); ++part)
        slice->coefficients[part] = coefficients.block(part, slice->count);
      transforms.analyze(batch, given, slice->coefficients);
    }
    for (const View& part : slice->coefficients) {
      if (!factors.empty())
        transforms.operators(batch).scale_by_degree(factors.first(transforms.spectrum().truncation() + 1), part, part);
    }
    visit(*slice);
    progress.advance(slice->count * std::ssize(batch.variables));
  }
}

}  // namespace tesseral::cli
