// A distributed spectral shallow-water model, in vorticity and divergence.
//
//     mpirun -n 4 shallow_water steady|jet [TRUNCATION [DAYS [FILE]]]
//
// `steady` is case 2 of Williamson et al. (1992), tilted by 45 degrees and without diffusion. `jet` is the unstable jet
// of Galewsky, Scott and Polvani (2004). FILE gets the last vorticity as text, a ring on each line.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <numbers>
#include <span>
#include <string>
#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>
namespace ts = tesseral;

namespace {

constexpr double pi = std::numbers::pi;
constexpr double radius = 6.37122e6;
constexpr double rotation = 7.292e-5;
constexpr double gravity = 9.80616;
constexpr double day = 86400;

/// The rows of a state.
enum Field : int { vorticity, divergence, geopotential };

ts::View row(ts::Tensor& fields, ts::Index index) { return fields.view().select(0, index); }

std::span<double> reals(const ts::View& dense) {
  return {static_cast<double*>(dense.data()), dense.shape().elements() * size_of(dense.dtype()) / sizeof(double)};
}

/// sum = base + factor x change.
void add(const ts::View& sum, const ts::View& base, double factor, const ts::View& change) {
  std::ranges::transform(reals(base), reals(change), reals(sum).begin(),
                         [=](double a, double b) { return a + factor * b; });
}

class Model {
 public:
  /// The grid carries the products of two fields without aliasing.
  Model(const ts::Mesh& mesh, ts::Index truncation, double tilt)
      : scalar_(mesh, ts::Grid::gauss((3 * truncation + 8) / 8 * 4, (3 * truncation + 8) / 8 * 8),
                ts::Spectrum::triangular(truncation),
                {.layout = ts::SpectralLayout::packed, .radius = radius, .split = ts::Split::balanced}),
        wind_(mesh, scalar_.grid(), scalar_.spectrum(), scalar_.options()),
        coriolis_(sample([=](double lat, double lon) {
          return 2 * rotation * (std::sin(lat) * std::cos(tilt) - std::cos(lat) * std::cos(lon) * std::sin(tilt));
        })) {}

  /// This rank's block of a function of latitude and longitude.
  ts::Tensor sample(const std::function<double(double, double)>& f) const {
    const ts::Block block = scalar_.grid_layout().block();
    const std::vector<double> latitudes = scalar_.grid().latitudes();
    const std::vector<double> longitudes = scalar_.grid().longitudes(0);
    ts::Tensor field = scalar_.make_grid();
    for (ts::Index i = 0; i < block.count.elements(); ++i) {
      field.data<double>()[i] = f(latitudes[block.offset[0] + i / block.count[1]] * pi / 180,
                                  longitudes[block.offset[1] + i % block.count[1]] * pi / 180);
    }
    return field;
  }

  /// Starts from these winds, with the geopotential that keeps their divergence steady added to `extra`.
  void start(const ts::Tensor& u, const ts::Tensor& v, const ts::Tensor& extra, bool balance) {
    wind_.analysis(u, v, row(state_, vorticity), row(state_, divergence));
    if (balance) {
      find_tendency(state_);
      operators_.inverse_laplacian(row(tendency_, divergence), row(state_, geopotential));
    }
    scalar_.analysis(extra, row(trial_, 0));
    add(row(state_, geopotential), row(state_, geopotential), 1, row(trial_, 0));
  }

  /// The classical Runge-Kutta step, and then damping by degree.
  void step(double seconds, std::span<const double> damping) {
    ts::copy(state_, trial_);
    ts::copy(state_, next_);
    for (const auto& [weight, reach] : {std::pair(1.0, 0.5), {2.0, 0.5}, {2.0, 1.0}, {1.0, 0.0}}) {
      find_tendency(trial_);
      add(next_, next_, seconds * weight / 6, tendency_);
      add(trial_, state_, seconds * reach, tendency_);
    }
    operators_.scale_by_degree(damping, next_, state_);
  }

  /// The three fields on the whole grid, on rank 0.
  ts::Tensor gather_fields() {
    ts::Tensor block = scalar_.make_grid({3});
    scalar_.synthesis(state_, block);
    ts::Tensor whole;
    if (scalar_.mesh().group().rank() == 0)
      whole = {ts::Shape{3}.concat(scalar_.grid_layout().global_shape()), ts::DType::f64};
    gather(scalar_.mesh(), scalar_.grid_layout(), block, whole);
    return whole;
  }

  const ts::Grid& grid() const { return scalar_.grid(); }

 private:
  void find_tendency(ts::Tensor& state) {
    wind_.synthesis(row(state, vorticity), row(state, divergence), row(east_, 0), row(north_, 0));
    scalar_.synthesis(row(state, vorticity), row(scalars_, 0));
    scalar_.synthesis(row(state, geopotential), row(scalars_, 1));
    const ts::Index points = coriolis_.shape().elements();
    auto *u = east_.data<double>(), *v = north_.data<double>(), *scalars = scalars_.data<double>();
    for (ts::Index i = 0; i < points; ++i) {
      const double absolute = scalars[i] + coriolis_.data<double>()[i];
      const double depth = scalars[points + i];
      scalars[i] = depth + (u[i] * u[i] + v[i] * v[i]) / 2;
      u[points + i] = -u[i] * depth;
      v[points + i] = -v[i] * depth;
      u[i] *= -absolute;
      v[i] *= -absolute;
    }
    wind_.analysis(east_, north_, curls_, divergences_);
    ts::copy(row(divergences_, 0), row(tendency_, vorticity));
    ts::copy(row(divergences_, 1), row(tendency_, geopotential));
    const ts::View forcing = row(tendency_, divergence);
    scalar_.analysis(row(scalars_, 0), forcing);
    operators_.laplacian(forcing, forcing);
    std::ranges::transform(reals(row(curls_, 0)), reals(forcing), reals(forcing).begin(),
                           [](double curl, double push) { return -curl - push; });
  }

  ts::RealSHT scalar_;
  ts::VectorSHT wind_;
  ts::SpectralOperators operators_{scalar_};
  ts::Tensor coriolis_;
  ts::Tensor state_ = scalar_.make_coefficients({3}), trial_ = scalar_.make_coefficients({3}),
             next_ = scalar_.make_coefficients({3}), tendency_ = scalar_.make_coefficients({3});
  // Minus the fluxes of absolute vorticity and of geopotential.
  ts::Tensor east_ = scalar_.make_grid({2}), north_ = scalar_.make_grid({2}), scalars_ = scalar_.make_grid({2});
  ts::Tensor curls_ = scalar_.make_coefficients({2}), divergences_ = scalar_.make_coefficients({2});
};

void start_steady(Model& model, double tilt) {
  const double speed = 2 * pi * radius / (12 * day);
  model.start(model.sample([=](double lat, double lon) {
    return speed * (std::cos(lat) * std::cos(tilt) + std::cos(lon) * std::sin(lat) * std::sin(tilt));
  }),
              model.sample([=](double, double lon) { return -speed * std::sin(lon) * std::sin(tilt); }),
              model.sample([=](double lat, double lon) {
                const double axial = std::sin(lat) * std::cos(tilt) - std::cos(lon) * std::cos(lat) * std::sin(tilt);
                return 2.94e4 - (radius * rotation + speed / 2) * speed * axial * axial;
              }),
              false);
}

void start_jet(Model& model) {
  constexpr double south = pi / 7, north = pi / 2 - south;
  model.start(model.sample([](double lat, double) {
    return lat > south && lat < north
               ? 80 * std::exp(1 / ((lat - south) * (lat - north)) + 4 / std::pow(north - south, 2))
               : 0;
  }),
              model.sample([](double, double) { return 0; }), model.sample([](double lat, double lon) {
                return gravity * (1e4 + 120 * std::cos(lat) *
                                            std::exp(-std::pow(3 * (lon - pi), 2) - std::pow(15 * (lat - pi / 4), 2)));
              }),
              true);
}

void report(const ts::Grid& grid, ts::Tensor first, ts::Tensor last, const char* path) {
  const std::span<double> before = reals(row(first, geopotential)), after = reals(row(last, geopotential));
  const std::vector<double> weights = grid.weights();
  long double change = 0, size = 0, gain = 0, mass = 0;
  for (ts::Index i = 0; i < grid.points(); ++i) {
    const double weight = weights[i / grid.longest_ring()];
    change += weight * std::pow(after[i] - before[i], 2);
    size += weight * std::pow(before[i], 2);
    gain += weight * (after[i] - before[i]);
    mass += weight * before[i];
  }
  const std::string_view bytes(static_cast<const char*>(last.view().data()), reals(last).size_bytes());
  std::printf("relative change of height %.2Le, of mass %.2Le; checksum %zx\n", std::sqrt(change / size), gain / mass,
              std::hash<std::string_view>()(bytes));
  if (path == nullptr) return;
  std::ofstream file(path);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  for (ts::Index i = 0; i < grid.points(); ++i)
    file << last.data<double>()[i] << ((i + 1) % grid.longest_ring() == 0 ? '\n' : ' ');
  file.close();
}

void run(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  if (name != "steady" && name != "jet") throw std::invalid_argument("usage: steady|jet [TRUNCATION [DAYS [FILE]]]");
  const bool jet = name == "jet";
  const ts::Index truncation = argc > 2 ? std::stoi(argv[2]) : (jet ? 127 : 42);
  const int days = argc > 3 ? std::stoi(argv[3]) : (jet ? 6 : 5);
  const ts::Group world = ts::from_mpi(MPI_COMM_WORLD);
  Model model(ts::Mesh(world, {{"h"}, {"w", world.size() % 2 == 0 ? 2 : 1}}), truncation, jet ? 0 : pi / 4);
  if (jet) {
    start_jet(model);
  } else {
    start_steady(model, pi / 4);
  }

  // The fastest gravity wave sets the step. The jet's shortest wave is damped in two hours.
  const ts::Index steps = (jet ? 3 : 2) * truncation + 12;
  const double seconds = day / static_cast<double>(steps);
  std::vector<double> damping(truncation + 1, 1);
  for (ts::Index l = 1; jet && l <= truncation; ++l)
    damping[l] =
        std::exp(-seconds / 7200 *
                 std::pow(static_cast<double>(l * (l + 1)) / static_cast<double>(truncation * (truncation + 1)), 4));
  ts::Tensor first = model.gather_fields();
  for (int done = 1; done <= days; ++done) {
    for (ts::Index step = 0; step < steps; ++step) model.step(seconds, damping);
    if (world.rank() == 0) std::fprintf(stderr, "day %d of %d\n", done, days);
  }
  ts::Tensor last = model.gather_fields();
  if (world.rank() == 0) report(model.grid(), std::move(first), std::move(last), argc > 4 ? argv[4] : nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "shallow_water: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Finalize();
}
