#include "convolution/channel_mixer.hpp"

#include "base/view_checks.hpp"
#include "comm/replication.hpp"
#include "comm/stage_timer.hpp"

namespace tesseral {
namespace {

constexpr Index scratch_alignment = 256;

Range scaled(Range range, Index factor) { return {range.begin * factor, range.end * factor}; }

Index bytes_of_degree(const ChannelDivision& division, DType dtype) {
  return with_extent(division.weight.count, 0, 1).elements() * size_of(dtype);
}

/// A block stays in a cache between its copy and its products. Where the degree is the weight's fastest dimension, it
/// still covers whole cache lines.
Index degrees_of_block(const DegreeMajorOrder& order, Index degree_bytes) {
  const Index band = order.bands().empty() ? 1 : order.bands().front().degrees.size();
  return round_up(std::max<Index>(16, (Index{512} << 10) / std::max<Index>(1, degree_bytes)), band);
}

/// Lending over MPI needs an agreement of that very group.
bool may_lend(const Group& group) { return !state_of(group).options.lend_arrays; }

}  // namespace

bool suits_blas(const ConstView& view) {
  return is_row_major_without_gaps(view) && reinterpret_cast<std::uintptr_t>(view.data()) % size_of(view.dtype()) == 0;
}

ChannelDivision::ChannelDivision(const Group& over, Index in_channels, Index out_channels, Index groups,
                                 Index all_degrees, const Block& weight_degrees)
    : group(over), whole_weight{all_degrees, groups, in_channels / groups, out_channels / groups} {
  const int divided = groups > 1 ? 1 : 2;
  const Range own = Range{0, whole_weight[divided]}.share(group.rank(), group.size());
  const Shape shape = with_extent(whole_weight, divided, own.size());
  weight = {with_extent({weight_degrees.offset[0], 0, 0, 0}, divided, own.begin),
            with_extent(shape, 0, weight_degrees.count[0]), with_extent(shape, 0, weight_degrees.stored[0])};
  inputs = groups > 1 ? scaled(own, whole_weight[2]) : own;
  outputs = outputs_of(group.rank());
}

Range ChannelDivision::outputs_of(int rank) const {
  if (whole_weight[1] == 1) return Range{0, whole_weight[3]}.share(rank, group.size());
  return scaled(Range{0, whole_weight[1]}.share(rank, group.size()), whole_weight[3]);
}

class ChannelMixer::Pass {
 public:
  Pass(const ChannelMixer& mixer, const MixedArrays& arrays, std::byte* scratch, const Execution& execution)
      : mixer_(mixer),
        backend_(*mixer.backend_),
        division_(mixer.division_),
        arrays_(arrays),
        scratch_(scratch),
        execution_(execution),
        timer_(backend_, execution),
        is_backward_(arrays.output_gradient.present()),
        own_outputs_(is_backward_ ? arrays.output_gradient : arrays.output),
        samples_(own_outputs_.shape()[1]),
        sums_(arrays.sums && arrays.weight_gradient.present() && mixer.sharers_.size() > 1),
        trade_(division_.group, mixer.dtype_, is_backward_ ? Arrival::copy : Arrival::sum, execution,
               {.may_lend = may_lend(division_.group)}) {
    if (division_.is_exchanged())
      all_outputs_ = dense(scratch + mixer.staged_bytes(), {mixer.lines(), samples_, division_.whole_weight[3]});
  }

  void reserve() const {
    if (division_.is_exchanged()) trade_.reserve(Trading(*this));
    if (sums_) for_each_block([&](Range degrees) { sum_of(gradient_target(degrees)).reserve(); });
  }

  void run() {
    if (is_backward_) return run_backward();
    const View& products = division_.is_exchanged() ? all_outputs_ : arrays_.output;
    if (division_.inputs.empty()) backend_.zero(products, execution_.stream);
    for_each_block([&](Range degrees) {
      const ConstView weight = usable_weight(degrees);
      for_each_band(degrees, [&](const DegreeBand& band, Range in_block) {
        list_product({matrices(arrays_.input, band), slice_of(weight, 0, in_block), matrices(products, band)});
      });
    });
    if (division_.is_exchanged()) trade_.run(Trading(*this));
  }

 private:
  /// Forward, each rank gets the sum of the terms of its outputs. Backward, it gets every output's gradient.
  class Trading final : public Routing {
   public:
    explicit Trading(const Pass& pass) : pass_(pass) {}

    Piece outgoing(int peer) const override { return pass_.is_backward_ ? pass_.own_outputs_ : part_of(peer); }
    Place incoming(int peer) const override { return pass_.is_backward_ ? part_of(peer) : pass_.arrays_.output; }

   private:
    View part_of(int rank) const { return slice_of(pass_.all_outputs_, 2, pass_.division_.outputs_of(rank)); }

    const Pass& pass_;
  };

  void run_backward() {
    if (division_.is_exchanged()) trade_.run(Trading(*this));
    timer_.skip();
    const ConstView& gradient = division_.is_exchanged() ? all_outputs_ : own_outputs_;
    for_each_block([&](Range degrees) {
      if (arrays_.input_gradient.present()) input_gradient(gradient, degrees);
      if (arrays_.weight_gradient.present()) weight_gradient(gradient, degrees);
    });
    if (arrays_.weight_gradient.present()) {
      backend_.zero(slice_of(arrays_.weight_gradient, 0, {division_.weight.count[0], division_.weight.stored[0]}),
                    execution_.stream);
    }
  }

  void input_gradient(const ConstView& gradient, Range degrees) {
    const ConstView weight = usable_weight(degrees);
    for_each_band(degrees, [&](const DegreeBand& band, Range in_block) {
      list_product({.a = matrices(gradient, band),
                    .b = slice_of(weight, 0, in_block),
                    .c = matrices(arrays_.input_gradient, band),
                    .b_is_adjoint = true});
    });
  }

  void weight_gradient(const ConstView& gradient, Range degrees) {
    const View target = gradient_target(degrees);
    const bool adds = arrays_.accumulates && !stages_gradient();
    for_each_band(degrees, [&](const DegreeBand& band, Range in_block) {
      if (band.rows_each * samples_ == 0 && !adds) backend_.zero(slice_of(target, 0, in_block), execution_.stream);
      list_product({.a = matrices(arrays_.input, band),
                    .b = matrices(gradient, band),
                    .c = slice_of(target, 0, in_block),
                    .a_is_adjoint = true,
                    .accumulates = adds});
    });
    if (sums_) sum_of(target).run();
    timer_.skip();
    if (!stages_gradient()) return;
    if (arrays_.accumulates) {
      backend_.add(target, slice_of(arrays_.weight_gradient, 0, degrees), execution_.stream);
    } else {
      backend_.copy(target, slice_of(arrays_.weight_gradient, 0, degrees), execution_.stream);
    }
    timer_.charge(&Profile::pack);
  }

  template <class Visit>
  void for_each_block(const Visit& visit) const {
    if (!division_.inputs.empty()) for_each_batch(division_.weight.count[0], mixer_.block_degrees_, visit);
  }

  /// Calls `visit(band, its degrees within the block)`, which lists a product, and then computes them all.
  template <class Visit>
  void for_each_band(Range block, const Visit& visit) {
    mixer_.products_.clear();
    const std::vector<DegreeBand>& bands = mixer_.order_.bands();
    for (auto band = std::ranges::lower_bound(bands, block.begin, {}, [](auto& one) { return one.degrees.begin; });
         band != bands.end() && band->degrees.begin < block.end; ++band)
      visit(*band, Range{band->degrees.begin - block.begin, band->degrees.end - block.begin});
    if (!mixer_.products_.empty()) backend_.multiply_batches(mixer_.products_, execution_.stream);
    timer_.charge(&Profile::gemm);
  }

  /// One band of spectra, as [degrees, groups, rows, channels of a group].
  View matrices(const ConstView& spectra, const DegreeBand& band) const {
    const Index channels = spectra.shape()[2];
    const Index groups = division_.weight.count[1];
    const Index rows = mixer_.lines_of(band.rows_each) * samples_;
    auto* const first = static_cast<std::byte*>(const_cast<void*>(spectra.data()));
    return {first + mixer_.lines_of(band.first_row) * samples_ * channels * size_of(mixer_.dtype_),
            mixer_.dtype_,
            {band.degrees.size(), groups, rows, channels / groups},
            {rows * channels, channels / groups, channels, 1},
            backend_.device()};
  }

  void list_product(BatchedProduct product) const {
    if (product.a.shape().elements() == 0) return;
    product.allow_tf32 = execution_.allow_tf32 || state_of(mixer_.sharers_).options.allow_tf32;
    product.is_narrow = division_.weight.count[2] * division_.weight.count[3] <= most_narrow_entries;
    mixer_.products_.push_back(product);
  }

  View dense(void* data, const Shape& shape) const { return {data, mixer_.dtype_, shape, backend_.device()}; }
  Shape block_shape(Range degrees) const { return with_extent(division_.weight.count, 0, degrees.size()); }
  /// With plain strides for its dimensions of one entry too.
  View in_place(const ConstView& weight, Range degrees) const {
    return dense(const_cast<void*>(slice_of(weight, 0, degrees).data()), block_shape(degrees));
  }

  ConstView usable_weight(Range degrees) {
    if (suits_blas(arrays_.weight)) return in_place(arrays_.weight, degrees);
    const View staged = dense(scratch_, block_shape(degrees));
    backend_.copy(slice_of(arrays_.weight, 0, degrees), staged, execution_.stream);
    timer_.charge(&Profile::pack);
    return staged;
  }

  bool stages_gradient() const { return !suits_blas(arrays_.weight_gradient) || (sums_ && arrays_.accumulates); }
  View gradient_target(Range degrees) const {
    return stages_gradient() ? dense(scratch_, block_shape(degrees)) : in_place(arrays_.weight_gradient, degrees);
  }
  AllReduce sum_of(const View& terms) const {
    const Group& sharers = mixer_.sharers_;
    return {sharers, {0, sharers.size()}, terms, terms, execution_, may_lend(sharers)};
  }

  /// In a matrix of the weight. For so few, a call of BLAS takes longer than its arithmetic.
  static constexpr Index most_narrow_entries = 4;

  const ChannelMixer& mixer_;
  Backend& backend_;
  const ChannelDivision& division_;
  const MixedArrays& arrays_;
  std::byte* scratch_;
  const Execution& execution_;
  StageTimer timer_;
  bool is_backward_;
  const ConstView& own_outputs_;  ///< Or their gradient.
  Index samples_;
  bool sums_;
  Redistribution trade_;
  View all_outputs_;
};

ChannelMixer::ChannelMixer(std::shared_ptr<Backend> backend, DegreeMajorOrder order, const ChannelDivision& division,
                           const Group& sharers, DType dtype)
    : backend_(std::move(backend)),
      order_(std::move(order)),
      division_(division),
      sharers_(sharers),
      dtype_(dtype),
      block_degrees_(degrees_of_block(order_, bytes_of_degree(division_, dtype))) {
  products_.reserve(std::min(block_degrees_, std::ssize(order_.bands())));
  backend_->prepare_layers();
}

Index ChannelMixer::spectra_bytes(Index samples, Index channels) const {
  return round_up(checked_product(checked_product(samples, channels), lines() * size_of(dtype_)), scratch_alignment);
}

Index ChannelMixer::staged_bytes() const {
  return round_up(std::min(block_degrees_, division_.weight.count[0]) * bytes_of_degree(division_, dtype_) + 1,
                  scratch_alignment);
}

Index ChannelMixer::scratch_bytes(Index samples) const {
  const Index most_rows = order_.bands().empty() ? 0 : order_.bands().back().rows_each;
  check_between("the product of the samples and the orders", checked_product(samples, most_rows), 0, Index{1} << 29,
                Status::limit_exceeded);
  return staged_bytes() + (division_.is_exchanged() ? spectra_bytes(samples, division_.whole_weight[3]) : 0);
}

void ChannelMixer::reserve(const MixedArrays& arrays, std::byte* scratch, const Execution& execution) const {
  Pass(*this, arrays, scratch, execution).reserve();
}

void ChannelMixer::run(const MixedArrays& arrays, std::byte* scratch, const Execution& execution) const {
  Pass(*this, arrays, scratch, execution).run();
}

}  // namespace tesseral
