#include "tesseral/group.hpp"

#include <limits>
#include <set>

#include "base/enum_names.hpp"
#include "base/float_mode.hpp"
#include "base/process.hpp"
#include "base/view_checks.hpp"
#include "comm/agreement.hpp"
#include "comm/communicator.hpp"
#include "comm/connection.hpp"
#include "comm/opening.hpp"
#include "comm/thread_count.hpp"
#include "tesseral/detail/bindings.hpp"
#include "tesseral/info.hpp"

namespace tesseral {
namespace {

void check_options(const GroupOptions& options, const Communicator* communicator, Terms& terms) {
  if (!(options.timeout > 0)) fail(Status::invalid_argument, "timeout is ", options.timeout, "; it must be positive");
  check_between("threads", options.threads, 0, max_threads);
  check_between("max_message_bytes", options.max_message_bytes, 1, std::numeric_limits<int>::max());
  check_at_least("workspace_limit", options.workspace_limit, 0);
  check_enum("transport", options.transport);
  if (options.lend_arrays && !options.check_calls)
    fail(Status::invalid_argument, "lend_arrays is set, and needs check_calls");
  const TransportKind plain = communicator != nullptr ? communicator->kind() : TransportKind::mpi;
  if (options.transport != TransportKind::automatic && options.transport != plain) {
    if (options.device.is_cpu()) {
      fail(Status::invalid_argument, "transport is ", options.transport,
           ", and the device is the cpu; use automatic or ", plain);
    }
    if (options.transport != TransportKind::nccl &&
        (options.transport == TransportKind::host || plain == TransportKind::host)) {
      fail(Status::invalid_argument, "transport is ", options.transport,
           ", and the group is not made from that; use automatic, nccl or ", plain);
    }
  }
  terms.add("transport", options.transport);
  terms.add("allow_tf32", options.allow_tf32);
  terms.add("device", options.device.is_cpu() ? "cpu" : "cuda");
  terms.add("check_calls", options.check_calls);
  terms.add("lend_arrays", options.lend_arrays);
  terms.add("max_message_bytes", options.max_message_bytes);
  terms.add("workspace_limit", options.workspace_limit);
}

/// False for a group of one rank, which has no use for a communicator.
bool take_ranks(Group::State& state, const std::shared_ptr<Communicator>& communicator) {
  if (!communicator || communicator->size() == 1) return false;
  state.rank = communicator->rank();
  state.size = communicator->size();
  state.communicator = communicator;
  return true;
}

/// Which of its node's GPUs a rank takes. The launcher's number also tells apart the ranks of other groups, such as an
/// ensemble's members. It is of no use where ranks have the same one, as the threads of a process do. Collective.
int node_rank_among(Communicator& neighbours) {
  const int own = launcher_node_rank();
  const std::vector<std::string> all = neighbours.gather_all(own < 0 ? "" : std::to_string(own), "sharing a node");
  const std::set distinct(all.begin(), all.end());
  return distinct.size() == all.size() && !distinct.contains("") ? own : neighbours.rank();
}

}  // namespace

Group open_group(const char* call, const std::shared_ptr<Communicator>& communicator, const GroupOptions& options) {
  std::string cpus;
  agree(communicator.get(), call, [&](Terms& terms) {
    check_options(options, communicator.get(), terms);
    cpus = allowed_cpus();
  });
  const std::shared_ptr<Communicator> neighbours = communicator ? communicator->split_by_node() : nullptr;
  const bool spans_nodes = neighbours && neighbours->size() < communicator->size();
  std::uint64_t last_neighbour = spans_nodes ? communicator->rank() : 0;
  if (spans_nodes) neighbours->maximize({&last_neighbour, 1});

  std::shared_ptr<Group::State> state;
  agree(communicator.get(), call, [&](Terms&) {
    const std::vector<std::string> node =
        neighbours ? neighbours->gather_all(cpus, "sharing a node") : std::vector{cpus};
    const int node_rank = neighbours && !options.device.is_cpu() ? node_rank_among(*neighbours) : -1;
    state = std::make_shared<Group::State>();
    state->spans_nodes = spans_nodes;
    state->node = last_neighbour;
    GroupOptions& resolved = state->options = options;
    if (resolved.threads == 0) resolved.threads = fair_thread_count(cpus, node, openmp_thread_limit());
    if (resolved.instruction_set.empty()) resolved.instruction_set = instruction_sets().front();
    state->backend = open_backend({resolved.device, resolved.threads, resolved.instruction_set, node_rank});
    resolved.device = state->backend->device();
  });
  if (take_ranks(*state, communicator)) choose_transport(call, *state);
  return Internals::make<Group>(state);
}

void fail_together(Communicator* communicator, const char* call, const Error& error) {
  settle(communicator, call, {}, error);
  throw Error(error);
}

Group Group::self(const GroupOptions& options) {
  const DefaultFloatMode mode;
  return open_group("Group::self", nullptr, options);
}

void detail::fail_call(const Group& group, const char* call, const Error& error, CallKind kind) {
  Group::State& state = state_of(group);
  const bool compares = kind == CallKind::setup || (kind == CallKind::step && state.options.check_calls);
  if (kind != CallKind::local) complete_transport(state);
  fail_together(compares ? state.communicator.get() : nullptr, call, error);
}

int Group::rank() const noexcept { return state_->rank; }
int Group::size() const noexcept { return state_->size; }
Device Group::device() const noexcept { return state_->options.device; }
int Group::threads() const noexcept { return state_->options.threads; }
const std::string& Group::instruction_set() const noexcept { return state_->options.instruction_set; }

TransportKind Group::transport() const noexcept { return state_->options.transport; }

const char* name(TransportKind kind) noexcept {
  return enum_name(kind, {"automatic", "mpi", "nccl", "cuda_aware_mpi", "host"});
}

void Group::synchronize(const Execution& execution) const {
  if (state_->transport) state_->transport->check_health();
  state_->backend->synchronize(execution.stream);
}

std::shared_ptr<detail::StreamMark> detail::mark_stream(const Group& group, const Execution& execution) {
  DeviceLinks* links = state_of(group).backend->links();
  return links != nullptr ? links->mark(execution.stream) : nullptr;
}

void Group::barrier() const {
  agree(*this, "barrier", [](Terms&) {});
}

std::vector<Shape> detail::gather_shapes(const Group& group, const Shape& own) {
  std::vector<Shape> shapes;
  agree_on_call(group, "gather_shapes", [&](Terms&) { shapes.reserve(group.size()); });
  for (const std::string& bytes :
       gather_texts(group, "gather_shapes", {reinterpret_cast<const char*>(own.begin()), own.size() * sizeof(Index)})) {
    std::array<Index, Shape::max_size> extents{};
    bytes.copy(reinterpret_cast<char*>(extents.data()), sizeof(extents));
    shapes.emplace_back(std::span(extents).first(bytes.size() / sizeof(Index)));
  }
  return shapes;
}

Group Group::split(int color, int key) const {
  std::shared_ptr<State> part;
  agree(*this, "split", [&](Terms&) {
    check_at_least("color", color, 0);
    part = std::make_shared<State>();
    part->options = state_->options;
    part->node = state_->node;
    part->spans_nodes = state_->spans_nodes;
    part->backend = state_->backend;
  });
  const std::shared_ptr<Communicator> communicator =
      state_->communicator ? state_->communicator->split(color, key) : nullptr;
  // What fails in one part must fail in the others too.
  agree(*this, "split", [&](Terms&) {
    if (take_ranks(*part, communicator)) inherit_transport("connecting a part", *part);
  });
  return Internals::make<Group>(part);
}

void check_argument(const Group& group, const char* argument, const ConstView& view, DType dtype) {
  if (!view.present()) fail(Status::invalid_argument, argument, " is an empty view; it must describe an array");
  check_view(argument, view);
  check_dtype(argument, view, dtype);
  state_of(group).backend->check_location(argument, view);
}

bool may_lend_memory(const Group& group) {
  const Group::State& state = state_of(group);
  const Borrowing borrowing = state.transport ? state.transport->borrowing() : Borrowing::always;
  return borrowing == Borrowing::always || (borrowing == Borrowing::after_agreement && state.options.lend_arrays);
}

void announce_lending(const Group& group) {
  const Group::State& state = state_of(group);
  if (state.transport && state.transport->borrowing() == Borrowing::after_agreement)
    state.communicator->request_confirmation();
}

Index group_maximum(const Group& group, Index value) {
  auto maximum = static_cast<std::uint64_t>(value);
  if (group.size() > 1) state_of(group).communicator->maximize({&maximum, 1});
  return static_cast<Index>(maximum);
}

void group_reduce(const Group& group, const std::shared_ptr<Words>& words, Index count, Combine how) {
  if (group.size() > 1) state_of(group).communicator->reduce(words, count, how);
}

std::vector<std::string> gather_texts(const Group& group, const char* call, std::string_view own) {
  return group.size() > 1 ? state_of(group).communicator->gather_all(own, call) : std::vector{std::string(own)};
}

}  // namespace tesseral
