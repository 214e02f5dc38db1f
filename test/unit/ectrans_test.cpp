#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "schedule/problem.hpp"
#include "support/catch.hpp"
#include "support/transforms.hpp"

using namespace test;

namespace {

nlohmann::json answers_of_ectrans(const char* question) {
  return nlohmann::json::parse(std::ifstream(fixture_path("ectrans.json")))[question];
}

ts::Grid grid_with_lengths(const nlohmann::json& answer) {
  return ts::Grid::reduced_gauss(answer["lengths"].get<std::vector<Index>>());
}

}  // namespace

TEST_CASE("equal regions are those of ecTrans", "[layout]") {
  const nlohmann::json answers = answers_of_ectrans("regions");
  REQUIRE(answers.size() >= 12);
  for (const auto& answer : answers) {
    std::vector<std::vector<ts::Segment>> expected;
    for (const auto& own : answer["segments"]) {
      expected.emplace_back();
      for (const auto& segment : own) expected.back().push_back({segment[0], segment[1], segment[2]});
    }
    CAPTURE(answer["lengths"].size(), expected.size());
    CHECK(equal_regions(grid_with_lengths(answer), static_cast<int>(expected.size())) == expected);
  }
}

TEST_CASE("short rings keep the orders that ecTrans keeps", "[layout]") {
  const nlohmann::json answers = answers_of_ectrans("orders");
  REQUIRE(answers.size() >= 15);
  for (const auto& answer : answers) {
    const Index truncation = answer["truncation"];
    const ts::Problem problem(grid_with_lengths(answer), ts::Spectrum::triangular(truncation),
                              {.short_rings = ts::ShortRings::ectrans});
    std::vector<Index> highest(problem.grid.rings());
    for (Index ring = 0; ring < problem.grid.rings(); ++ring)
      highest[ring] = std::min(truncation, problem.highest_order[problem.pair_of(ring)]);
    CAPTURE(truncation, answer["lengths"]);
    CHECK(highest == answer["highest"].get<std::vector<Index>>());
  }
}

TEST_CASE("a whole step gives the nine fields of ecTrans, on its own arrays", "[reference]") {
  for (const auto& answer : answers_of_ectrans("steps")) {
    for (const DType dtype : both_precisions) {
      const ts::Grid grid = grid_with_lengths(answer);
      CAPTURE(to_string(grid), answer["truncation"], dtype);
      auto sht = serial<ts::ModelSHT>({.device = test_device()}, grid,
                                      ts::Spectrum::triangular(answer["truncation"], ts::SpectrumOptions::ecmwf()),
                                      {.dtype = dtype,
                                       .mode = ts::AnalysisMode::quadrature,
                                       .layout = ts::SpectralLayout::packed,
                                       .radius = 6'371'229,
                                       .short_rings = ts::ShortRings::ectrans});
      const Index reals = 2 * sht.coefficient_layout().block().count[0];
      Numbers given(3 * reals);
      for (Index i = 0; i < 3 * reals; ++i) given[i] = std::sin(static_cast<double>(i * i));
      const ts::Tensor spectra = tensor(given, {reals, 3}, dtype, test_device());
      constexpr Index block = 24;
      ts::Tensor points({(grid.points() + block - 1) / block, 9, block}, dtype, test_device());
      const auto spectrum = [&](Index field) { return spectra.view().select(1, field); };
      const auto at = [&](Index field) { return points.view().select(1, field); };
      sht.synthesis({ts::Winds{spectrum(0), spectrum(1), at(2), at(3), at(0), at(1), at(6), at(7), true},
                     ts::Scalars{spectrum(2), at(4), at(8), at(5), true}});
      Index field = 0;
      for (const char* name : {"grid_vorticity", "grid_divergence", "u", "v", "values", "northward", "u_eastward",
                               "v_eastward", "eastward"}) {
        CAPTURE(name);
        const Numbers all = numbers(at(field++));
        Numbers sample;
        for (Index i = 0; i < grid.points(); i += Index{answer["stride"]}) sample.push_back(all[i]);
        CHECK(relative_error(sample, answer[name]) <= bound(dtype));
      }
    }
  }
}
