#include "support/steps.hpp"

#include <cmath>

#include "support/allocations.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

using Spectrum = std::vector<reference::Complex>;

/// One field of [..., l, m], times `factor(l, m)`.
template <class Factor>
Spectrum weighted_field(const ts::Tensor& spectra, Index field, const Factor& factor) {
  const Numbers parts = numbers(spectra.view().select(0, field));
  Spectrum values(parts.size() / 2);
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index m = i % spectra.shape()[-1];
    const Index l = i / spectra.shape()[-1];
    values[i] = reference::Complex(parts[2 * i], m == 0 ? 0 : parts[2 * i + 1]) *
                factor(static_cast<double>(l), static_cast<double>(m));
  }
  return values;
}

/// Every grid array of one field of a set, from the direct sums.
std::map<std::string, Numbers> direct_step(const ts::Transform& sht, const SetFields& set, Index field) {
  const reference::DirectSums scalars = direct_sums(sht, false);
  const reference::DirectSums winds = direct_sums(sht, true);
  const double radius = sht.options().radius;
  const auto plain = [](double, double) { return 1.0; };
  const auto scalar = [&](const char* name) {
    return scalars.to_grid(reference::Operator::synthesis, weighted_field(set.at(name), field, plain));
  };
  std::map<std::string, Numbers> result;
  const auto wind = [&](Spectrum vorticity, const Spectrum& divergence, const char* u, const char* v) {
    vorticity.insert(vorticity.end(), divergence.begin(), divergence.end());
    const Numbers both = winds.to_grid(reference::Operator::synthesis, vorticity);
    result[u] = {both.begin(), both.begin() + sht.grid().points()};
    result[v] = {both.begin() + sht.grid().points(), both.end()};
  };
  if (set.contains("coefficients")) {
    result["values"] = scalar("coefficients");
    // A gradient is the wind whose divergence is the Laplacian.
    const Spectrum laplacian = weighted_field(set.at("coefficients"), field,
                                              [&](double l, double) { return -l * (l + 1) / (radius * radius); });
    wind(Spectrum(laplacian.size()), laplacian, "eastward", "northward");
    return result;
  }
  result["grid_vorticity"] = scalar("vorticity");
  result["grid_divergence"] = scalar("divergence");
  const auto turned = [](double, double m) { return reference::Complex(0, m); };
  wind(weighted_field(set.at("vorticity"), field, plain), weighted_field(set.at("divergence"), field, plain), "u", "v");
  wind(weighted_field(set.at("vorticity"), field, turned), weighted_field(set.at("divergence"), field, turned),
       "u_eastward", "v_eastward");
  const Numbers cosines = sampled(sht.grid(), [](double theta, double) { return std::sin(theta); });
  for (const char* name : {"u_eastward", "v_eastward"}) {
    for (std::size_t i = 0; i < cosines.size(); ++i) result[name][i] /= radius * cosines[i];
  }
  return result;
}

}  // namespace

TEST_CASE("every array of a step matches the direct sums, on poles and on short rings too", "[reference]") {
  const std::vector<std::pair<ts::Grid, ts::ShortRings>> cases{
      {ts::Grid::gauss(12, 24), ts::ShortRings::fold},
      {ts::Grid::equiangular(13, 23, {.south_first = true, .first_longitude = 17}), ts::ShortRings::fold},
      {ts::Grid::lobatto(12, 15), ts::ShortRings::nyquist},
      {ts::Grid::octahedral(5), ts::ShortRings::fold},
      {ts::Grid::reduced_gauss({9, 20, 6, 17, 8, 17, 6, 20, 9}), ts::ShortRings::nyquist},
      {ts::Grid::reduced_gauss({9, 20, 6, 22, 8, 22, 6, 20, 9}), ts::ShortRings::irfft}};
  for (const auto& [grid, rule] : cases) {
    const bool has_poles = grid.kind() == ts::GridKind::equiangular || grid.kind() == ts::GridKind::lobatto;
    const std::vector<SetShape> shapes{{true, {5}, !has_poles, {true, true}}, {false, {9}, true}, {false, {1}}};
    for (const DType dtype : both_precisions) {
      for_each_target([&, grid = grid, rule = rule](const ts::GroupOptions& where) {
        auto sht = serial<ts::ModelSHT>(
            where, grid, ts::Spectrum::triangular(11),
            {.dtype = dtype, .mode = ts::AnalysisMode::quadrature, .radius = 3, .short_rings = rule});
        const std::vector<SetFields> sets = whole_step(sht, Op::synthesis, shapes);
        for (std::size_t set = 0; set < sets.size(); ++set) {
          for (const Index field : {Index{0}, shapes[set].leading[0] - 1}) {
            const auto expected = direct_step(sht, sets[set], field);
            for (const std::string& name : shapes[set].outputs(Op::synthesis)) {
              CAPTURE(to_string(grid), dtype, set, field, name);
              CHECK(relative_error(numbers(sets[set].at(name).view().select(0, field)), expected.at(name)) <=
                    bound(dtype));
            }
          }
        }
      });
    }
  }
}

TEST_CASE("a step's analysis matches the direct sums, where it resamples too", "[reference]") {
  for (const ts::Grid& grid : {ts::Grid::equiangular(13, 24), ts::Grid::octahedral(12)}) {
    const ts::Spectrum spectrum = ts::Spectrum::triangular(11);
    for (const DType dtype : both_precisions) {
      const ts::TransformOptions options{.dtype = dtype, .short_rings = ts::ShortRings::nyquist};
      auto sht = serial<ts::ModelSHT>({.device = test_device()}, grid, spectrum, options);
      const std::vector<SetFields> sets = whole_step(sht, Op::analysis, {{false, {3}}, {true, {2}}});
      CHECK(relative_error(numbers(sets[0].at("coefficients")),
                           direct(ts::RealSHT(grid, spectrum, options), Op::analysis, sets[0].at("values"))) <=
            bound(dtype));
      const auto joined = [&](const char* first, const char* second) {
        Numbers both = numbers(sets[1].at(first));
        for (const double value : numbers(sets[1].at(second))) both.push_back(value);
        return both;
      };
      const ts::Tensor winds = tensor(joined("u", "v"), ts::Shape{2}.concat(sets[1].at("u").shape()), dtype);
      CHECK(relative_error(joined("vorticity", "divergence"),
                           direct(ts::VectorSHT(grid, spectrum, options), Op::analysis, winds)) <= bound(dtype));
    }
  }
}

TEST_CASE("a NaN in one field of a step reaches no other", "[contracts]") {
  ts::ModelSHT sht(ts::Grid::octahedral(6), ts::Spectrum::triangular(5), {.dtype = DType::f32});
  ts::Tensor spectra = noise({3, 3, 6, 6}, DType::c64, 1);
  ts::Tensor points = sht.make_grid({9, 3});
  const auto a = [&](Index i) { return spectra.view().select(0, i); };
  const auto x = [&](Index i) { return points.view().select(0, i); };
  const std::vector<ts::FieldSet> sets{ts::Winds{a(0), a(1), x(0), x(1), x(2), x(3), x(4), x(5)},
                                       ts::Scalars{a(2), x(6), x(7), x(8)}};
  const auto others_are_finite = [](const ts::Tensor& result) {
    return std::isfinite(dot(numbers(result.view().slice(1, 1, 2)), numbers(result.view().slice(1, 1, 2)))) &&
           std::isnan(numbers(result).front());
  };
  fill(spectra.view().select(1, 0), test::nan);
  sht.synthesis(sets);
  CHECK(others_are_finite(points));
  sht.adjoint_synthesis(sets);
  CHECK(others_are_finite(spectra));
}

TEST_CASE("a bad set is refused by its number and its member's name", "[contracts]") {
  ts::ModelSHT sht(ts::Grid::lobatto(4, 8), ts::Spectrum::triangular(2));
  ts::Tensor spectra = sht.make_coefficients({3, 2});
  ts::Tensor points = sht.make_grid({5, 2});
  ts::Tensor blocks({3, 2, 10}, DType::f64);
  const auto a = [&](Index i) { return spectra.view().select(0, i); };
  const auto x = [&](Index i) { return points.view().select(0, i); };
  const ts::Scalars good{a(2), x(4)};
  const auto second = [&](const ts::FieldSet& set) { sht.synthesis({good, set}); };
  CHECK_REFUSED(second(ts::Scalars{a(0)}), invalid_argument, "set 1: values is missing");
  CHECK_REFUSED(second(ts::Scalars{.values = x(0)}), invalid_argument, "set 1: coefficients is missing");
  CHECK_REFUSED(second(ts::Scalars{a(0), x(0), x(1)}), invalid_argument, "northward is missing");
  CHECK_REFUSED(second(ts::Winds{a(0), {}, x(0), x(1)}), invalid_argument, "divergence is missing");
  CHECK_REFUSED(second(ts::Winds{a(0), a(1), x(0), x(1), {}, {}, x(2), x(3)}), invalid_argument,
                "infinite on the poles");
  CHECK_REFUSED(second(ts::Scalars{a(0), ts::ConstView(x(0))}), invalid_argument, "values is read-only");
  CHECK_REFUSED(second(ts::Scalars{a(0), x(4)}), overlap, "sets 0 and 1", "values");
  CHECK_REFUSED(second(ts::Scalars{.coefficients = a(0), .values = blocks, .blocked = true}), shape_mismatch,
                "32 points");
  CHECK_REFUSED(second(ts::Scalars{blocks, x(0)}), shape_mismatch, "it must be [3, 6, 2]");
  CHECK_REFUSED(second(ts::Scalars{.coefficients = a(0), .values = x(0), .owners = {0, 0}}), invalid_argument,
                "packed_by_level");
  CHECK_REFUSED(sht.analysis({ts::Scalars{a(0), x(0), x(1), x(2)}}), invalid_argument, "only synthesis");
  CHECK_REFUSED(sht.synthesis(std::vector<ts::FieldSet>(1025, good)), limit_exceeded, "1024");
  sht.synthesis({});
  const std::vector<ts::FieldSet> sets{good, ts::Winds{a(0), a(1), x(0), x(1), x(2)}};
  sht.synthesis(sets);
  const auto allocates = [&] {
    const AllocationFailure first(0);
    sht.adjoint_synthesis(sets);
    return first.has_happened();
  };
  CHECK_FALSE(allocates());
}
