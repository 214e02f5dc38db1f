#include "convolution/degree_major.hpp"

#include "backend/copies.hpp"

namespace tesseral {
namespace {

/// Where each of the rank's orders lies in one team's spectral buffer, ascending.
std::vector<DegreeRun> runs_of(const Schedule& schedule, std::size_t team) {
  if (!schedule.packed) return schedule.links[team].block_runs;
  std::vector<DegreeRun> runs;
  runs.reserve(schedule.orders.size());
  for (const OwnOrder& own : schedule.orders) runs.push_back(own.runs.front());
  return runs;
}

}  // namespace

DegreeMajorOrder::DegreeMajorOrder(const Schedule& schedule, Range degrees, Device device) : degrees_(degrees) {
  // One degree is too little work for a launch, and the rows of zeros lie within a GPU's tiles anyway.
  const Index band_degrees = device.is_cpu() ? 1 : 32;
  const std::vector<DegreeRun> runs = runs_of(schedule, 0);
  for_each_batch(degrees.size(), band_degrees, [&](Range band) {
    const Index orders = first_false(
        {0, std::ssize(runs)}, [&](Index order) { return runs[order].degrees.contains(degrees.begin + band.end - 1); });
    bands_.push_back({band, rows_, orders});
    rows_ += band.size() * orders;
  });
}

Memory DegreeMajorOrder::upload_places(Backend& backend, const Schedule& schedule) const {
  std::vector<std::int32_t> places;
  places.reserve(schedule.links.size() * rows_ + 2);
  for (std::size_t team = 0; team < schedule.links.size(); ++team) {
    const std::vector<DegreeRun> runs = runs_of(schedule, team);
    for (const DegreeBand& band : bands_) {
      for (Index l = degrees_.begin + band.degrees.begin; l < degrees_.begin + band.degrees.end; ++l) {
        for (const DegreeRun& run : std::span(runs).first(band.rows_each)) {
          const Index place = run.offset + 2 * (l - run.degrees.begin);
          places.push_back(run.degrees.contains(l) ? static_cast<std::int32_t>(place) : -1);
        }
      }
    }
  }
  places.resize(round_up(std::ssize(places) + 1, 2));
  return upload(backend, {places.data(), DType::i64, {std::ssize(places) / 2}});
}

}  // namespace tesseral
