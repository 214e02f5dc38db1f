// Trains a small spherical neural operator on an h x w x tp = 2 x 2 x 2 mesh, beside the same model on one rank.
//
//     spectral convolution -> column layer -> GELU -> row layer
//
// Fields are [batch, channel, lat, lon], divided over h x w. The hidden channels are divided over tp.

#include <cmath>
#include <complex>
#include <cstdio>
#include <numbers>
#include <span>
#include <tesseral/mpi.hpp>
#include <tesseral/tesseral.hpp>
#include <vector>

namespace ts = tesseral;
using ts::Index;
using Complex = std::complex<double>;

namespace {

constexpr Index batch = 4;
constexpr Index channels = 3;
constexpr Index hidden = 13;
constexpr Index truncation = 10;
constexpr int steps = 150;

template <class T = double>
std::span<T> values(ts::Tensor& tensor) {
  return {tensor.data<T>(), static_cast<std::size_t>(tensor.shape().elements())};
}

double gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }
double gelu_slope(double x) {
  return std::erfc(-x / std::numbers::sqrt2) / 2 + x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
}

/// Gradient descent with momentum, for one tensor.
class Descent {
 public:
  void step(ts::Tensor& parameter, ts::Tensor& gradient) {
    velocity_.resize(values(gradient).size());
    for (std::size_t i = 0; i < velocity_.size(); ++i) {
      velocity_[i] = 0.9 * velocity_[i] + values(gradient)[i];
      values(parameter)[i] -= 0.1 * velocity_[i];
    }
  }

 private:
  std::vector<double> velocity_;
};

/// Returns the loss at each step.
std::vector<double> train(const ts::Mesh& mesh) {
  ts::RealSHT sht(mesh.submesh({"h", "w"}), ts::Grid::gauss(13, 25), ts::Spectrum::triangular(truncation),
                  {.split = ts::Split::balanced});
  const ts::Group& sphere = sht.mesh().group();
  const ts::ColumnParallelLinear up(mesh.group("tp"), channels, hidden, {.feature_dim = 1});
  const ts::RowParallelLinear down(mesh.group("tp"), hidden, channels, {.feature_dim = 1});
  ts::Parameters up_parameters = up.make_parameters(ts::Init::kaiming_uniform(1));
  ts::Parameters down_parameters = down.make_parameters(ts::Init::kaiming_uniform(2));
  const ts::SpectralConvolution convolution(sht, sht, channels, channels, {.complex_weights = false});
  // Each degree's matrix starts as the identity.
  ts::Tensor weight = convolution.make_weight();
  for (Index i = 0; i < weight.shape().elements(); ++i)
    values(weight)[i] = i / channels % channels == i % channels ? 1 : 0;
  ts::Tensor weight_gradient = convolution.make_weight();
  ts::Tensor saved = convolution.make_saved({batch});

  // The model learns to diffuse its input and squash the result.
  ts::Tensor a = sht.make_coefficients({batch, channels});
  ts::Tensor filtered = sht.make_coefficients({batch, channels});
  const ts::Block block = sht.coefficient_layout().block();
  const Index size = block.count.elements();
  for (Index i = 0; i < batch * channels * size; ++i) {
    const Index field = i / size;
    const Index l = block.offset[0] + i % size / block.count[1];
    const Index m = block.offset[1] + i % block.count[1];
    values<Complex>(a)[i] = std::polar(0.3, static_cast<double>((field + 1) * (field + 7 * l * l + 3 * m * m + l * m)));
    values<Complex>(filtered)[i] = values<Complex>(a)[i] * std::exp(-static_cast<double>(l * (l + 1)) / 60);
  }
  ts::Tensor x = sht.make_grid({batch, channels});
  ts::Tensor target = sht.make_grid({batch, channels});
  sht.synthesis(a, x);
  sht.synthesis(filtered, target);
  for (double& value : values(target)) value = std::tanh(value);

  ts::Tensor smooth = sht.make_grid({batch, channels});
  ts::Tensor y = sht.make_grid({batch, channels});
  ts::Tensor before = sht.make_grid({batch, up.output_width()});
  ts::Tensor after = sht.make_grid({batch, up.output_width()});
  ts::Tensor hidden_gradient = sht.make_grid({batch, up.output_width()});
  ts::Parameters up_gradients = up.make_parameters();
  ts::Parameters down_gradients = down.make_parameters();
  std::array<Descent, 5> descents;
  std::vector<double> losses;
  const auto points = static_cast<double>(batch * channels * sht.grid().points());
  for (int step = 0; step < steps; ++step) {
    convolution.forward(x, weight, smooth, saved);
    up.forward(smooth, up_parameters, before);
    std::ranges::transform(values(before), values(after).begin(), gelu);
    down.forward(after, down_parameters, y);

    // The mean squared error. From here on, y holds gradients.
    double loss = 0;
    for (std::size_t i = 0; i < values(y).size(); ++i) {
      const double error = values(y)[i] - values(target)[i];
      loss += error * error / points;
      values(y)[i] = 2 * error / points;
    }
    const ts::View loss_view(&loss, {});
    ts::all_reduce(sphere, loss_view, loss_view);
    losses.push_back(loss);

    down.backward(after, down_parameters, y, down_gradients, hidden_gradient);
    for (std::size_t i = 0; i < values(before).size(); ++i) values(hidden_gradient)[i] *= gelu_slope(values(before)[i]);
    up.backward(smooth, up_parameters, hidden_gradient, up_gradients, y);
    convolution.backward(saved, weight, y, weight_gradient, {});

    // The convolution sums its own gradient. The layers have seen only this rank's points.
    for (ts::Tensor* gradient :
         {&up_gradients.weight, &up_gradients.bias, &down_gradients.weight, &down_gradients.bias})
      ts::all_reduce(sphere, *gradient, *gradient);
    descents[0].step(weight, weight_gradient);
    descents[1].step(up_parameters.weight, up_gradients.weight);
    descents[2].step(up_parameters.bias, up_gradients.bias);
    descents[3].step(down_parameters.weight, down_gradients.weight);
    descents[4].step(down_parameters.bias, down_gradients.bias);
  }
  return losses;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const ts::Group world = ts::from_mpi(MPI_COMM_WORLD);
  const std::vector<double> losses = train(ts::Mesh(world, {{"h", 2}, {"w", 2}, {"tp", 2}}));
  const std::vector<double> alone = train(ts::Mesh(ts::Group::self({.threads = 1}), {{"h", 1}, {"w", 1}, {"tp", 1}}));

  bool passed = losses.back() < losses.front() / 10;
  for (int step = 0; step < steps; ++step) {
    const double difference = std::abs(losses[step] / alone[step] - 1);
    passed = passed && difference <= 1e-9;
    if (world.rank() == 0 && (step % 30 == 0 || step == steps - 1))
      std::printf("step %3d  loss %.6f  relative difference from one rank %.1e\n", step, losses[step], difference);
  }
  MPI_Finalize();
  return passed ? 0 : 1;
}
