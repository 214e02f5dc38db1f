#pragma once

#include <memory>

#include "tesseral/execution.hpp"
#include "tesseral/group.hpp"
#include "tesseral/partition.hpp"
#include "tesseral/view.hpp"

/// @file
/// Collectives on tensors, each with its backward pass. All are collective over `group`.
///
/// A backward function takes the gradient of the forward function's output and writes the gradient of its input. Its
/// other arguments are those of the forward call. Sums are taken in rank order, so every rank gets the same bits.

namespace tesseral {

/// How one dimension of a tensor is divided among a group's ranks.
///
/// A *whole* tensor has partition.extent() entries along `dim`, and a rank's *part* has partition.stored(rank).
/// Padding is ignored on input and is 0 on output.
struct Sharding {
  int dim;              ///< The dimension. A negative one counts from the end.
  Partition partition;  ///< It has one part for each rank of the group.
};

/// What gather_backward() does with the ranks' gradients of the whole tensor.
enum class GatherGradient {
  slice = 0,           ///< Takes this rank's part of its own. Right when every rank computes the same loss.
  scaled_slice = 1,    ///< The same times the group's size, for gradients that are averaged over the group later.
  reduce_scatter = 2,  ///< Takes this rank's part of their sum. Right when the loss is the sum of the ranks' losses.
};

/// What all_reduce_backward() does with the ranks' gradients of the sum.
enum class ReduceGradient {
  sum = 0,       ///< Adds them up. Right when the loss is the sum of the ranks' losses.
  identity = 1,  ///< Keeps this rank's own. Right when every rank computes the same loss.
};

/// The enumerator's name.
TESSERAL_API const char* name(GatherGradient mode) noexcept;
/// The enumerator's name.
TESSERAL_API const char* name(ReduceGradient mode) noexcept;

/// A collective that has been started. Its views must stay alive and unchanged until wait().
class TESSERAL_API Request {
 public:
  struct State;

  /// No collective: wait() does nothing.
  Request() noexcept;
  Request(Request&& other) noexcept;
  Request& operator=(Request&& other) noexcept;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  /// Waits, and drops any error.
  ~Request();

  /// Completes the collective, or throws its Error. All ranks wait at the same place among the group's collective
  /// calls, and the call's profile lives until then. A second wait does nothing.
  void wait();

 private:
  friend struct Internals;

  explicit Request(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

/// Takes this rank's part of a tensor that every rank has.
TESSERAL_API void shard(const Group& group, const ConstView& whole, const View& part, const Sharding& along,
                        const Execution& execution = {});
/// Gathers the parts' gradients on every rank.
TESSERAL_API void shard_backward(const Group& group, const ConstView& part_gradient, const View& whole_gradient,
                                 const Sharding& along, const Execution& execution = {});

/// Gives every rank the whole tensor, without the padding.
TESSERAL_API void gather(const Group& group, const ConstView& part, const View& whole, const Sharding& along,
                         const Execution& execution = {});
/// Gives this rank's part of the gradient, in the way that `mode` says.
TESSERAL_API void gather_backward(const Group& group, const ConstView& whole_gradient, const View& part_gradient,
                                  const Sharding& along, GatherGradient mode = GatherGradient::slice,
                                  const Execution& execution = {});

/// Gives every rank all parts end to end, each with its padding.
TESSERAL_API void all_gather(const Group& group, const ConstView& part, const View& joined, const Sharding& along,
                             const Execution& execution = {});
/// Starts all_gather(). With check_calls on, it first waits for the other ranks to start theirs.
TESSERAL_API Request all_gather_async(const Group& group, const ConstView& part, const View& joined,
                                      const Sharding& along, const Execution& execution = {});
/// Gives each rank its part of the sum of the ranks' gradients.
TESSERAL_API void all_gather_backward(const Group& group, const ConstView& joined_gradient, const View& part_gradient,
                                      const Sharding& along, const Execution& execution = {});

/// Gives every rank the sum of the ranks' tensors, which have one shape. The two views may be the same.
TESSERAL_API void all_reduce(const Group& group, const ConstView& input, const View& sum,
                             const Execution& execution = {});
/// Gives the sum of the ranks' gradients or this rank's own, as `mode` says.
TESSERAL_API void all_reduce_backward(const Group& group, const ConstView& sum_gradient, const View& input_gradient,
                                      ReduceGradient mode = ReduceGradient::sum, const Execution& execution = {});

/// Gives each rank its part of the sum of the ranks' whole tensors.
TESSERAL_API void reduce_scatter(const Group& group, const ConstView& whole, const View& part, const Sharding& along,
                                 const Execution& execution = {});
/// Gathers the parts' gradients on every rank.
TESSERAL_API void reduce_scatter_backward(const Group& group, const ConstView& part_gradient,
                                          const View& whole_gradient, const Sharding& along,
                                          const Execution& execution = {});

/// Gives every rank the root's tensor. The two views may be the same, and `input` is only read on the root.
TESSERAL_API void broadcast(const Group& group, const ConstView& input, const View& output, int root = 0,
                            const Execution& execution = {});
/// Gives the root the sum of the gradients, and the other ranks zeros.
TESSERAL_API void broadcast_backward(const Group& group, const ConstView& output_gradient, const View& input_gradient,
                                     int root = 0, const Execution& execution = {});

/// Moves the sharding from one dimension to another, as Ulysses attention does between sequence and heads. `input` is a
/// part along `from` and whole along `to`; `output` is the reverse. The two dimensions must differ.
TESSERAL_API void all_to_all(const Group& group, const ConstView& input, const View& output, const Sharding& from,
                             const Sharding& to, const Execution& execution = {});
/// Moves the sharding back, from `to` to `from`.
TESSERAL_API void all_to_all_backward(const Group& group, const ConstView& output_gradient, const View& input_gradient,
                                      const Sharding& from, const Sharding& to, const Execution& execution = {});

/// Sends `input` to the rank `shift` places on, around the group. Shapes may differ between ranks: `output` has the
/// shape of the input that arrives.
TESSERAL_API void ring_shift(const Group& group, const ConstView& input, const View& output, int shift = 1,
                             const Execution& execution = {});
/// Sends the gradient to the rank `shift` places back.
TESSERAL_API void ring_shift_backward(const Group& group, const ConstView& output_gradient, const View& input_gradient,
                                      int shift = 1, const Execution& execution = {});

}  // namespace tesseral
