#include "files/conversion.hpp"

#include <cmath>
#include <list>

#include "files/lane.hpp"
#include "files/slice_arrays.hpp"
#include "files/spectra.hpp"

namespace tesseral::cli {
namespace {

/// A batch's entries, by what they are.
using Wanted = std::map<Quantity, std::size_t>;

/// Takes results to rank 0, which writes them while the next are computed. All of it is collective.
class SliceWriter {
 public:
  SliceWriter(const Job& job, Output& output, SliceArrays arrays)
      : job_(job), output_(output), arrays_(std::move(arrays)) {}

  /// `fill` gets this rank's block for each of the quantities. Those that are not wanted are dropped.
  void write(const Spectra& slice, const Wanted& wanted, const std::vector<Quantity>& quantities,
             const std::function<void(const std::vector<View>&)>& fill) {
    if (std::ranges::none_of(quantities, [&](Quantity quantity) { return wanted.contains(quantity); })) return;
    std::vector<View> wholes(quantities.size());
    job_.on_root([&] {
      for (std::size_t i = 0; i < wholes.size(); ++i) {
        const std::size_t array = (next_ + i) % writing_.size();
        if (writing_[array].valid()) writing_[array].get();
        wholes[i] = arrays_.whole(array, slice.count);
      }
    });
    std::vector<View> blocks = wholes;
    for (std::size_t i = 0; !arrays_.are_blocks_whole() && i < blocks.size(); ++i)
      blocks[i] = arrays_.block(i, slice.count);
    fill(blocks);
    for (std::size_t i = 0; i < wholes.size(); ++i, ++next_) {
      if (!wanted.contains(quantities[i])) continue;
      if (!arrays_.are_blocks_whole()) arrays_.gather(blocks[i], wholes[i]);
      job_.on_root([&] {
        writing_[next_ % writing_.size()] =
            lane_.add([this, entry = wanted.at(quantities[i]), first = slice.first, fields = wholes[i],
                       gaps = slice.gaps] { output_.write(entry, first, fields, gaps); });
      });
    }
  }

  void finish() {
    job_.on_root([&] {
      for (std::future<void>& one : writing_) {
        if (one.valid()) one.get();
      }
    });
  }

 private:
  const Job& job_;
  Output& output_;
  SliceArrays arrays_;
  /// One for each array: two that are filled, and two that are written meanwhile.
  std::array<std::future<void>, 4> writing_;
  std::size_t next_ = 0;
  Lane lane_;
};

void write_fields(const Spectra& slice, const Batch& batch, const Wanted& wanted, Transforms& transforms,
                  SliceWriter& writer) {
  const std::vector<View>& given = slice.coefficients;
  writer.write(slice, wanted, {Quantity::eastward, Quantity::northward}, [&](const std::vector<View>& wind) {
    transforms.vector_synthesizer(batch.radius).synthesis(given[0], given[1], wind[0], wind[1]);
  });
  // The potentials come last, since they overwrite what they are computed from.
  for (const std::pair<Quantity, int>& one : {std::pair{Quantity::scalar, 0},
                                              {Quantity::vorticity, 0},
                                              {Quantity::divergence, 1},
                                              {Quantity::streamfunction, 0},
                                              {Quantity::velocity_potential, 1}}) {
    writer.write(slice, wanted, {one.first}, [&](const std::vector<View>& fields) {
      const View& coefficients = given[one.second];
      if (one.first >= Quantity::streamfunction)
        transforms.operators(batch).inverse_laplacian(coefficients, coefficients);
      transforms.scalar_synthesizer().synthesis(coefficients, fields[0]);
    });
  }
}

void write_coefficients(const Spectra& slice, const Wanted& wanted, SliceWriter& writer) {
  for (const auto& [quantity, entry] : wanted) {
    const View& coefficients = slice.coefficients[quantity == Quantity::divergence ? 1 : 0];
    writer.write(slice, wanted, {quantity}, [&](const std::vector<View>& blocks) { copy(coefficients, blocks[0]); });
  }
}

/// By degree. Empty if every degree stays as it is.
std::vector<double> filter_factors(const Options& options, Index truncation) {
  if (options.lowest_degree == 0 && !options.taper) return {};
  std::vector<double> factors(truncation + 1);
  for (Index l = options.lowest_degree; l <= truncation; ++l) {
    // The taper of Sardeshmukh and Hoskins (1984).
    const double share =
        static_cast<double>(l * (l + 1)) / static_cast<double>(std::max<Index>(1, truncation * (truncation + 1)));
    factors[l] = std::pow(options.taper.value_or(1), share * share);
  }
  return factors;
}

/// The batches of one domain, and their entries.
struct DomainWork {
  std::size_t domain = 0;
  std::vector<Batch> batches{};
  std::vector<Wanted> wanted{};
};

/// The domain with the highest truncation comes last.
std::vector<DomainWork> plan_work(const Input& input, const Conversion& conversion) {
  std::vector<DomainWork> all(input.domains().size());
  std::map<std::vector<std::size_t>, std::size_t> places;
  for (std::size_t i = 0; i < conversion.entries.size(); ++i) {
    const Output::Entry& entry = conversion.entries[i];
    DomainWork& work = all[input.domain_of(entry.like)];
    work.domain = input.domain_of(entry.like);
    const auto [place, is_new] = places.try_emplace(entry.from.variables, work.batches.size());
    if (is_new) {
      work.batches.push_back(entry.from);
      work.wanted.emplace_back();
    }
    work.wanted[place->second][entry.quantity] = i;
  }
  std::erase_if(all, [](const DomainWork& work) { return work.batches.empty(); });
  std::ranges::stable_sort(all, {},
                           [&](const DomainWork& work) { return conversion.spectra[work.domain].truncation(); });
  return all;
}

}  // namespace

std::vector<Spectrum> spectra_for_grid(const Options& options, const Input& input) {
  const Index most = carried_truncation(options, input.output_grid());
  std::vector<Spectrum> spectra;
  const auto reach_of = [&](const Domain& domain) {
    return domain.coefficients || options.mode == AnalysisMode::quadrature ? Spectrum::max_truncation
                                                                           : carried_truncation(options, domain.grid);
  };
  Index furthest = 0;
  for (const Domain& domain : input.domains()) furthest = std::max(furthest, reach_of(domain));
  for (const Domain& domain : input.domains()) {
    // Where one of several grids carries --truncation, the coarser ones end where they must.
    Options own = options;
    if (options.truncation && *options.truncation <= furthest)
      own.truncation = std::min(*options.truncation, reach_of(domain));
    spectra.push_back(domain.spectrum(own, most));
  }
  return spectra;
}

void convert(const Job& job, Input& input, Conversion conversion) {
  const bool is_on_grid = conversion.space == Layout::Space::grid;
  const SpectralLayout layout =
      is_on_grid || job.options().writes_grib ? SpectralLayout::packed : SpectralLayout::rectangular;
  const std::vector<DomainWork> works = plan_work(input, conversion);
  // Each refusal comes before any work, and each domain's tables are freed before those of the next are made.
  std::list<Transforms> all;
  Index total = 0;
  for (const DomainWork& work : works) {
    const Domain& domain = input.domains()[work.domain];
    const Spectrum& spectrum = conversion.spectra[work.domain];
    all.emplace_back(job, domain, spectrum, layout, is_on_grid ? std::optional(input.output_grid()) : std::nullopt);
    for (const Batch& batch : work.batches) total += std::ssize(batch.variables) * input.fields(batch.variables[0]);
    const std::string on_quadrature = domain.note_on_quadrature(job.options(), spectrum);
    if (!on_quadrature.empty()) conversion.facts["mode"] = name(AnalysisMode::quadrature);
    conversion.notes += on_quadrature;
    if (spectrum.truncation() == conversion.spectra[works.back().domain].truncation()) continue;
    conversion.notes += "What was " + (domain.coefficients ? "spherical harmonics" : "on " + to_string(domain.grid)) +
                        " ends at T" + std::to_string(spectrum.truncation()) + ".\n";
  }
  // All domains get one filter, wherever each ends.
  const std::vector<double> factors = filter_factors(job.options(), all.back().spectrum().truncation());
  Output output(job, input, conversion.space, all.back().spectrum(), conversion.entries);
  {
    Progress progress(job, total);
    for (const DomainWork& work : works) {
      Transforms& transforms = all.front();
      {
        const Index capacity = longest_slice(input, work.batches, transforms);
        SliceWriter writer(job, output, {job, transforms.synthesizer(work.batches[0]), conversion.space, capacity});
        for_each_slice(input, work.batches, transforms, factors, progress, [&](const Spectra& slice) {
          if (is_on_grid) {
            write_fields(slice, work.batches[slice.batch], work.wanted[slice.batch], transforms, writer);
          } else {
            write_coefficients(slice, work.wanted[slice.batch], writer);
          }
        });
        writer.finish();
      }
      if (all.size() > 1) all.pop_front();
    }
  }
  output.finish(all.back().synthesizer(works.back().batches[0]), conversion.notes, conversion.facts);
}

}  // namespace tesseral::cli
