// Making a convolution and its weight.

#include "backend/initial_values.hpp"
#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/view_checks.hpp"
#include "convolution/convolution_state.hpp"
#include "tesseral/detail/convolution_stages.hpp"

namespace tesseral {
namespace {

using Convolution = SpectralConvolution::State;

struct ConvolutionSizes {
  Index in_channels;
  Index out_channels;
  const ConvolutionOptions& options;
};

void check_transforms(const RealSHT& from, const RealSHT& to) {
  const Layout& layout = from.coefficient_layout();
  const Layout& other = to.coefficient_layout();
  if (layout.divides_levels())
    fail(Status::invalid_argument, "the transforms' layout is packed_by_level; it must be rectangular or packed");
  const auto require = [](bool holds, const char* what) {
    if (!holds) fail(Status::invalid_argument, "the two transforms differ in their ", what, "; they must not");
  };
  require(are_on_one_mesh(from.mesh(), to.mesh()), "mesh");
  require(from.dtype() == to.dtype(), "dtype");
  require(from.spectrum().truncation() == to.spectrum().truncation(), "truncation");
  require(from.spectrum().max_order() == to.spectrum().max_order(), "max_order");
  require(from.options().layout == to.options().layout, "layout");
  for (int dim = 0; dim < 2 && !layout.is_packed(); ++dim)
    require(layout.partition(dim) == other.partition(dim), "division of the coefficients");
}

void check_sizes(const ConvolutionSizes& sizes, Terms& terms) {
  constexpr Index most_channels = Index{1} << 20;
  const Index groups = sizes.options.groups;
  check_at_least("groups", groups, 1);
  for (const auto& [argument, channels] :
       {std::pair("in_channels", sizes.in_channels), std::pair("out_channels", sizes.out_channels)}) {
    check_between(argument, channels, 1, most_channels, Status::limit_exceeded);
    if (channels % groups != 0)
      fail(Status::invalid_argument, argument, " is ", channels, "; it must be a multiple of the ", groups, " groups");
    terms.add(argument, channels);
  }
  terms.add("groups", groups);
  terms.add("complex_weights", sizes.options.complex_weights);
}

Block degrees_of(const Transform::State& transform) {
  const Index all = transform.pipeline.problem().spectrum.truncation() + 1;
  if (transform.layouts.coefficients.is_packed()) return {{0}, {all}, {all}};
  const Block block = transform.layouts.coefficients.block();
  return {block.offset.first(1), block.count.first(1), block.stored.first(1)};
}

DegreeMajorOrder order_of(const Transform::State& transform, Device device) {
  const Block degrees = degrees_of(transform);
  return {transform.pipeline.schedule(), {degrees.offset[0], degrees.offset[0] + degrees.count[0]}, device};
}

/// `channels` is null where they are not divided.
std::shared_ptr<Convolution> make_convolution(const Group& all, const Group* channels, const RealSHT& from,
                                              const RealSHT& to, const ConvolutionSizes& sizes) {
  const DefaultFloatMode mode;
  std::shared_ptr<Convolution> made;
  agree(all, "SpectralConvolution", [&](Terms& terms) {
    check_transforms(from, to);
    check_sizes(sizes, terms);
    const std::shared_ptr<Transform::State>& source = Internals::value<Transform>(from);
    const std::shared_ptr<Transform::State>& target = Internals::value<Transform>(to);
    terms.add("which transforms they use", Shape{source->identity, target->identity});

    const Mesh& mesh = from.mesh();
    const std::shared_ptr<Backend>& backend = state_of(mesh.group()).backend;
    const DegreeMajorOrder order = order_of(*source, backend->device());
    const ChannelDivision division(channels != nullptr ? *channels : Group::self({.threads = 1}), sizes.in_channels,
                                   sizes.out_channels, sizes.options.groups, from.spectrum().truncation() + 1,
                                   degrees_of(*source));
    const Group& sharers = from.coefficient_layout().is_packed() ? mesh.group() : mesh.group(mesh.axes()[1].name);
    made = std::make_shared<Convolution>(Convolution{
        all,
        {source, order.upload_places(*backend, source->pipeline.schedule()), division.inputs.size()},
        {target, order.upload_places(*backend, target->pipeline.schedule()), division.outputs.size()},
        {backend, order, division, sharers, sizes.options.complex_weights ? complex_of(from.dtype()) : from.dtype()},
        static_cast<Index>(terms.hash() >> 1)});
  });
  complete_transport(state_of(made->mixer.sharers()));
  return made;
}

/// Returns the ranks along the channel axis, having checked that the transforms' mesh lies across it.
const Group& channel_group(const Mesh& mesh, std::string_view axis, const RealSHT& from) {
  const char* call = "SpectralConvolution";
  const Group* channels = nullptr;
  agree(mesh.group(), call, [&](Terms& terms) {
    channels = &mesh.group(axis);
    const Group& sphere = from.mesh().group();
    if (sphere.size() * channels->size() != mesh.group().size() || sphere.device() != channels->device()) {
      fail(Status::invalid_argument, "the transforms have ", sphere.size(), " ranks on ", sphere.device(),
           "; they must be on the submesh of all axes but ", axis);
    }
    terms.add("channel_axis", std::string(axis));
  });
  const Group& sphere = from.mesh().group();
  const bool holds_one_part = group_maximum(sphere, channels->rank()) == channels->rank();
  const bool holds_one_block = group_maximum(*channels, sphere.rank()) == sphere.rank();
  agree(mesh.group(), call, [&](Terms&) {
    if (!holds_one_part || !holds_one_block)
      fail(Status::invalid_argument, "the transforms' mesh must be the submesh of all axes but ", axis);
  });
  complete_transport(state_of(*channels));
  return *channels;
}

}  // namespace

SpectralConvolution::SpectralConvolution(const RealSHT& from, const RealSHT& to, Index in_channels, Index out_channels,
                                         const ConvolutionOptions& options)
    : state_(make_convolution(from.mesh().group(), nullptr, from, to, {in_channels, out_channels, options})) {}

SpectralConvolution::SpectralConvolution(const Mesh& mesh, std::string_view channel_axis, const RealSHT& from,
                                         const RealSHT& to, Index in_channels, Index out_channels,
                                         const ConvolutionOptions& options)
    : state_(make_convolution(mesh.group(), &channel_group(mesh, channel_axis, from), from, to,
                              {in_channels, out_channels, options})) {}

const Group& SpectralConvolution::group() const noexcept { return state_->group; }
DType SpectralConvolution::weight_dtype() const noexcept { return state_->mixer.dtype(); }
Shape SpectralConvolution::whole_weight_shape() const { return state_->mixer.division().whole_weight; }
Block SpectralConvolution::weight_block() const { return state_->mixer.division().weight; }

FeatureRun SpectralConvolution::input_channels() const noexcept {
  return {state_->mixer.division().inputs.begin, state_->from.channels};
}

FeatureRun SpectralConvolution::output_channels() const noexcept {
  return {state_->mixer.division().outputs.begin, state_->to.channels};
}

Shape SpectralConvolution::saved_shape(const Shape& leading) const {
  return Shape{state_->mixer.lines()}.concat(leading).concat({state_->from.channels});
}

Tensor SpectralConvolution::make_saved(const Shape& leading) const {
  return {saved_shape(leading), weight_dtype(), group().device()};
}

Tensor SpectralConvolution::make_weight(const Init& init) const {
  Tensor weight(weight_block().stored, weight_dtype(), group().device());
  if (init.kind != Init::Kind::zeros) initialize(weight, init);
  return weight;
}

void SpectralConvolution::State::check_weight(const char* argument, const ConstView& weight) const {
  check_argument(sphere(), argument, weight, mixer.dtype());
  check_shape(argument, weight, mixer.division().weight.stored);
}

void SpectralConvolution::initialize(const View& weight, const Init& init) const {
  const DefaultFloatMode mode;
  check_alone("initialize", [&] {
    check_enum("init", init.kind);
    state_->check_weight("weight", weight);
    check_writable("weight", weight);
  });
  const Shape whole = whole_weight_shape();
  const Block block = weight_block();
  const InitialValues values(init, whole[2], whole[3], false);
  const auto position_of = [&](Index number) {
    Index position = 0;
    Index stride = 1;
    for (int dim = 3; dim >= 0; number /= block.count[dim], stride *= whole[dim--])
      position += (block.offset[dim] + number % block.count[dim]) * stride;
    return position;
  };
  Backend& backend = state_->backend();
  const View owned = weight.slice(0, 0, block.count[0]);
  backend.zero(slice_of(weight, 0, {block.count[0], block.stored[0]}), nullptr);
  with_precision(real_of(weight_dtype()), [&]<class T>(T) {
    if (weight_dtype() == dtype_of<T>())
      return generate<T>(backend, owned, [&](Index number) { return values(position_of(number)); });
    generate<std::complex<T>>(backend, owned, [&](Index number) {
      const Index position = position_of(number);
      return std::complex(values(2 * position), values(2 * position + 1)) / std::numbers::sqrt2;
    });
  });
  backend.synchronize(nullptr);
}

Index detail::spectra_lines(const SpectralConvolution& convolution, Device device) {
  const Convolution& state = state_of(convolution);
  return state.mixer.lines_of(order_of(*state.from.transform, device).rows());
}

}  // namespace tesseral
