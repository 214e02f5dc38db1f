#pragma once

#include <list>
#include <memory>
#include <optional>

#include "base/internals.hpp"
#include "comm/staging.hpp"
#include "comm/words.hpp"
#include "tesseral/group.hpp"

namespace tesseral {

class Communicator;

inline constexpr int max_threads = 1024;

struct Group::State {
  GroupOptions options;  ///< With every default resolved.
  int rank = 0;
  int size = 1;
  // A part takes these two from its whole.
  std::uint64_t node = 0;  ///< The same for ranks that share memory.
  bool spans_nodes = false;
  std::shared_ptr<Backend> backend;
  // A group of one rank has neither of these. A part may lack the transport until its first collective call.
  std::shared_ptr<Communicator> communicator;
  std::shared_ptr<Transport> transport;

  /// The buffer that the group's blocking collectives share.
  Staging& staging() { return shared_staging ? *shared_staging : shared_staging.emplace(backend, transport, rank); }
  std::optional<Staging> shared_staging;
  /// What the group's layers need during a pass: the terms of a float16 sum, or a convolution's spectra.
  Staging& layer_scratch() { return scratch ? *scratch : scratch.emplace(backend, nullptr, rank); }
  std::optional<Staging> scratch;
  /// Buffers that asynchronous collectives borrow.
  std::list<Staging> idle_staging;
};

/// Refuses a view that is malformed, of another dtype or not on the group's device.
void check_argument(const Group& group, const char* argument, const ConstView& view, DType dtype);

/// Whether the group's messages may lie in the caller's memory.
bool may_lend_memory(const Group& group);
/// Says that this call's messages do. It belongs in the call's last agreement.
void announce_lending(const Group& group);

/// The largest of the ranks' values, which are not negative. Collective.
Index group_maximum(const Group& group, Index value);
/// Replaces the first `count` words by their maxima or their sums over the ranks. Collective.
void group_reduce(const Group& group, const std::shared_ptr<Words>& words, Index count, Combine how);
/// Every rank's text. Collective.
std::vector<std::string> gather_texts(const Group& group, const char* call, std::string_view own);

}  // namespace tesseral
