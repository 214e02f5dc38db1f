#include "arrays.hpp"
#include "operations.hpp"
#include "reference/convolution.hpp"
#include "validate/references.hpp"
#include "validate/suites.hpp"

namespace tesseral::cli {
namespace {

constexpr Index convolved_samples = 2;

/// Joins the ranks' parts of an array along one dimension, where this rank has `count` entries.
Tensor joined_along(const Group& group, const ConstView& part, int dim, Index count) {
  Tensor counts({group.size()}, DType::i64, group.device());
  gather(group, Tensor::copy_of({&count, {1}}, group.device()), counts,
         {0, Partition::balanced(group.size(), group.size())});
  const Tensor known = Tensor::copy_of(counts);
  const Partition partition = Partition::from_counts({known.data<Index>(), known.data<Index>() + group.size()});
  Shape shape = part.shape();
  shape[dim] = partition.extent();
  Tensor whole(shape, part.dtype(), group.device());
  gather(group, part.slice(dim, 0, count), whole, {dim, partition});
  return whole;
}

struct ConvolutionCase {
  const char* name;
  Index inputs;
  Index outputs;
  ConvolutionOptions options;
  bool divides_channels;
};

void check_case(const Job& job, const ConvolutionCase& one, Report& report) {
  const DType dtype = job.options().dtype.value_or(DType::f32);
  const Mesh given = job.mesh();
  const int width = given.size("w");
  const Mesh mesh(job.world(), {{"h", given.size("h")},
                                {"w", one.divides_channels ? 1 : width},
                                {"channels", one.divides_channels ? width : 1}});
  const Mesh sphere = mesh.submesh({"h", "w"});
  const Group& channels = mesh.group("channels");
  const SpectralLayout layout = convolution_layout(job.options());
  const TransformOptions options{
      .dtype = dtype, .layout = layout, .split = job.options().split, .ownership = job.options().ownership};
  const Spectrum spectrum = Spectrum::triangular(16);
  const RealSHT from(sphere, Grid::gauss(19, 37), spectrum, options);
  const RealSHT to(sphere, Grid::lobatto(23, 34), spectrum, options);
  const SpectralConvolution convolution(mesh, "channels", from, to, one.inputs, one.outputs, one.options);

  const auto noise = [&](const RealSHT& sht, Index count, std::uint64_t seed) {
    return random_tensor(Shape{convolved_samples, count}.concat(sht.grid_layout().global_shape()), dtype, seed);
  };
  const auto own_part = [&](const RealSHT& sht, const Tensor& whole, const FeatureRun& own) {
    Tensor part = sht.make_grid({convolved_samples, own.count});
    distribute(sphere, sht.grid_layout(), whole.view().slice(1, own.offset, own.count), part);
    return part;
  };
  const auto whole_fields = [&](const RealSHT& sht, const Tensor& part) {
    return collect(sphere, sht.grid_layout(), joined_along(channels, part, 1, part.shape()[1]));
  };
  const auto whole_weight = [&](const Tensor& part) {
    const Block block = convolution.weight_block();
    const int dim = one.options.groups > 1 ? 1 : 2;
    Tensor joined = joined_along(channels, part, dim, block.count[dim]);
    return reals_of(layout == SpectralLayout::packed ? std::move(joined)
                                                     : joined_along(sphere.group("h"), joined, 0, block.count[0]));
  };
  const Tensor x = noise(from, one.inputs, 1);
  const Tensor dy = noise(to, one.outputs, 2);
  const Tensor weight = convolution.make_weight(Init::xavier_normal(3));
  Tensor saved = convolution.make_saved({convolved_samples});
  Tensor weight_gradient = convolution.make_weight();
  Tensor y = to.make_grid({convolved_samples, convolution.output_channels().count});
  Tensor dx = from.make_grid({convolved_samples, convolution.input_channels().count});
  convolution.forward(own_part(from, x, convolution.input_channels()), weight, y, saved);
  convolution.backward(saved, weight, own_part(to, dy, convolution.output_channels()), weight_gradient, dx);

  const std::vector<double> weights = whole_weight(weight);
  const std::vector<double> gradients = whole_weight(weight_gradient);
  const Tensor whole_y = whole_fields(to, y);
  const Tensor whole_dx = whole_fields(from, dx);
  job.on_root([&] {
    const Shape shape = convolution.whole_weight_shape();
    const reference::ConvolutionResults expected =
        reference::convolve({direct_sums_for(from, false), direct_sums_for(to, false), convolved_samples, shape[1],
                             shape[2], shape[3], one.options.complex_weights, weights},
                            reals_of(x), reals_of(dy));
    const std::string name = one.name;
    const double bound = 2 * accuracy_bound(from);
    report.compare(name + "_output", expected.output, reals_of(whole_y), bound);
    report.compare(name + "_input_gradient", expected.input_gradient, reals_of(whole_dx), bound);
    report.compare(name + "_weight_gradient", expected.weight_gradient, gradients, bound);
  });
}

}  // namespace

void check_convolutions(const Job& job, Report& report) {
  report.section(formatted("Spectral convolutions of %s, against dense ones in long double",
                           name(job.options().dtype.value_or(DType::f32))),
                 "dense", "distributed");
  for (const ConvolutionCase& one : {ConvolutionCase{"convolution", 5, 7, {}, false},
                                     {"grouped_convolution", 6, 9, {.groups = 3, .complex_weights = false}, false},
                                     {"filter", 5, 5, {.groups = 5, .complex_weights = false}, true},
                                     {"divided_convolution", 7, 5, {}, true}})
    check_case(job, one, report);
}

}  // namespace tesseral::cli
