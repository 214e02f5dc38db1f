// Counts each rank's work and messages from the library's own schedule, without MPI, for meshes inside one node.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/internals.hpp"
#include "cpu/kernels.hpp"
#include "cpu/stages.hpp"
#include "schedule/buffers.hpp"
#include "transform/scalings.hpp"

namespace tesseral {
namespace {

using Json = nlohmann::ordered_json;

struct Settings {
  Index nlat = 1280;
  Index nlon = 2560;
  Index truncation = 1279;
  Index fields = 137;
  bool is_float64 = false;
  Index step_grid = 0;      ///< N of the octahedral grid of a whole step, in place of the analysis.
  std::vector<int> meshes;  ///< Heights and widths in turn.
};

/// One rank's part of a call.
struct Costs {
  double legendre_flops = 0;
  Index bytes = 0;
  Index messages = 0;
};

Problem problem_of(const Settings& settings) {
  const bool is_step = settings.step_grid > 0;
  return {is_step ? Grid::octahedral(settings.step_grid) : Grid::gauss(settings.nlat, settings.nlon),
          Spectrum::triangular(settings.truncation),
          {.dtype = settings.is_float64 ? DType::f64 : DType::f32},
          {.scalar = true, .wind = is_step}};
}

/// The step of `tesseral bench --step`, toward the grid: a wind, two scalars and a surface field.
std::vector<SetSize> sets_of(const Settings& settings) {
  const Index levels = settings.fields;
  if (settings.step_grid == 0) return {{{.scalars = 1}, settings.fields}};
  return {{{.scalars = 2, .wind_pairs = 1, .eastward = 2}, levels, levels},
          {{.scalars = 1, .northward = 1, .eastward = 1}, 2 * levels, levels},
          {{.scalars = 1}, 1, 1}};
}

class Counter {
 public:
  Counter(const Settings& settings, int height, int width)
      : settings_(settings),
        is_step_(settings.step_grid > 0),
        problem_(problem_of(settings)),
        height_(height),
        width_(width),
        teams_(is_step_ ? width
                        : choose_teams(problem_, height, width,
                                       ceil_div(settings.fields, cpu::buffer_policy().vector_series))),
        grid_layout_(divide_grid()) {}

  Json report() const {
    const Schedule first = schedule_of(0);
    const ByOperation<Scaling> scalings = make_scalings(problem_, {});
    const auto stages = cpu::make_stages({problem_, first, scalings}, cpu::find_kernels(""));
    ChunkPolicy policy = stages->chunk_policy();
    policy.max_singles_apart = 0;

    Index largest = 0;
    for (int rank = 0; rank < height_ * width_; ++rank) largest = std::max(largest, field_bytes(schedule_of(rank)));
    const Chunking chunking = choose_chunking(height_ * width_ > 1 ? 1 : 0, false, policy, [&](int slots) {
      return std::min(most_chunk_series(policy, is_step_), policy.workspace_limit / (slots * largest));
    });
    const std::vector<SetSize> sets = sets_of(settings_);
    Index series = 0;
    for (const SetSize& set : sets) series += set.fields * set.per_field.on_grid();
    const Room room = chunking.room_for(series, sets.front().per_field.on_grid(), teams_, !is_step_, policy);
    ChunkCutter cutter(teams_, is_step_ ? Dealing::by_level : Dealing::evenly, policy);
    cutter.start(sets, room.series);
    std::vector<std::vector<Chunk>> chunks;
    while (!cutter.is_done()) cutter.cut(chunks.emplace_back(teams_));

    Json ranks = Json::array();
    for (int rank = 0; rank < height_ * width_; ++rank) {
      const Costs costs = costs_of(schedule_of(rank), chunks);
      ranks.push_back(
          {{"legendre_flops", costs.legendre_flops}, {"bytes_sent", costs.bytes}, {"messages_sent", costs.messages}});
    }
    Json report{{"mesh", {height_, width_}}, {"ranks", ranks}};
    if (!is_step_) report["dense_transpose_bytes"] = dense_transpose_bytes();
    return report;
  }

 private:
  Index field_bytes(const Schedule& schedule) const {
    return std::max<Index>(1, Buffers(problem_, schedule).end * size_of(problem_.dtype));
  }

  Layout divide_grid() const {
    if (!is_step_) {
      return block_layout(problem_.grid, Partition::padded(settings_.nlat, height_),
                          Partition::padded(settings_.nlon, width_), 0);
    }
    SegmentTable table(problem_.grid);
    for (const std::vector<Segment>& region : equal_regions(problem_.grid, height_ * width_)) table.add_rank(region);
    return segmented_layout(std::move(table), 0);
  }

  Schedule schedule_of(int rank) const {
    const Index degrees = settings_.truncation + 1;
    const Layout coefficients =
        is_step_ ? layout_by_level(problem_.spectrum, height_, width_, rank)
                 : rectangular_layout(Partition::padded(degrees, height_), Partition::padded(degrees, width_), rank);
    return make_schedule(problem_, state_of(grid_layout_).owners(), coefficients, {height_, width_, teams_, rank},
                         cpu::buffer_policy());
  }

  Costs costs_of(const Schedule& schedule, const std::vector<std::vector<Chunk>>& chunks) const {
    Costs costs;
    const auto send = [&](const Route& route, Index series) {
      const std::vector<Message>& messages = is_step_ ? route.spectral_side : route.grid_side;
      for (const Message& message : messages) costs.bytes += message.count * series * size_of(problem_.dtype);
      costs.messages += series > 0 ? std::ssize(messages) : 0;
    };
    SeriesCounts own;
    for (const std::vector<Chunk>& by_team : chunks) {
      for (int team = 0; team < teams_; ++team) {
        send(schedule.links[team].grid_route, by_team[team].series.on_grid());
        send(schedule.links[team].spectral_route, by_team[team].series.summed());
      }
      send(schedule.fourier_route, by_team[schedule.team].series.summed());
      own = own.plus(by_team[schedule.team].series, 1);
    }
    for (const OwnOrder& taken : schedule.orders) {
      const Index pairs = std::ssize(problem_.pairs) - problem_.first_pair[taken.order];
      costs.legendre_flops += static_cast<double>(4 * own.summed() * pairs * (settings_.truncation - taken.order + 1));
    }
    return costs;
  }

  /// What all ranks send if whole arrays go there and back within rows, for the FFT, and then within columns.
  double dense_transpose_bytes() const {
    const Index orders = settings_.truncation + 1;
    const auto leaving = [](Index reals, int ranks) { return static_cast<double>(reals) * (ranks - 1) / ranks; };
    return static_cast<double>(settings_.fields * size_of(problem_.dtype)) *
           (leaving(settings_.nlat * (settings_.nlon + 2 * orders), width_) +
            leaving(2 * orders * (settings_.nlat + orders), height_));
  }

  const Settings& settings_;
  bool is_step_;
  Problem problem_;
  int height_;
  int width_;
  int teams_;
  Layout grid_layout_;
};

}  // namespace
}  // namespace tesseral

int main(int argc, char** argv) {
  tesseral::Settings settings;
  CLI::App app("Prints, as JSON, each rank's costs in an analysis on a Gauss grid.");
  app.option_defaults()->always_capture_default();
  app.add_option("--nlat", settings.nlat)->check(CLI::PositiveNumber);
  app.add_option("--nlon", settings.nlon)->check(CLI::PositiveNumber);
  app.add_option("--truncation", settings.truncation)->check(CLI::NonNegativeNumber);
  app.add_option("--fields", settings.fields)->check(CLI::Range(1, 1000000));
  app.add_flag("--float64", settings.is_float64);
  app.add_option("--step", settings.step_grid,
                 "N, for a whole step's synthesis on equal regions of the grid ON. The fields are then its levels")
      ->check(CLI::PositiveNumber);
  app.add_option("--mesh", settings.meshes, "HxW; may be repeated")
      ->delimiter('x')
      ->type_size(2)
      ->check(CLI::Range(1, 1024));
  CLI11_PARSE(app, argc, argv);
  tesseral::Json report;
  try {
    for (std::size_t i = 0; i + 1 < settings.meshes.size(); i += 2)
      report["meshes"].push_back(tesseral::Counter(settings, settings.meshes[i], settings.meshes[i + 1]).report());
  } catch (const tesseral::Error& error) {
    std::fprintf(stderr, "schedule_counts: %s\n", error.what());
    return 2;
  }
  std::puts(report.dump().c_str());
}
