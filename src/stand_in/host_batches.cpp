#include "base/boxes.hpp"
#include "comm/agreement.hpp"
#include "tesseral/detail/stand_in.hpp"

namespace tesseral::detail {
namespace {

/// The series on the grid that a column of the mesh takes in one batch.
constexpr Index batch_series = 64;

/// What a set of either kind has. It points into the set.
struct SetParts {
  explicit SetParts(FieldSet& any) {
    if (auto* set = std::get_if<Scalars>(&any)) {
      *this = {{&set->coefficients}, {&set->values, &set->eastward, &set->northward}, &set->owners, set->accumulates};
    } else {
      Winds& winds = std::get<Winds>(any);
      *this = {
          {&winds.vorticity, &winds.divergence},
          {&winds.u, &winds.v, &winds.grid_vorticity, &winds.grid_divergence, &winds.u_eastward, &winds.v_eastward},
          &winds.owners,
          winds.accumulates};
    }
    const auto is_absent = [](const SetView* array) { return !view_of(*array).present(); };
    std::erase_if(spectra, is_absent);
    std::erase_if(grids, is_absent);
  }
  SetParts(std::vector<SetView*> spectra, std::vector<SetView*> grids, std::vector<int>* owners, bool accumulates)
      : spectra(std::move(spectra)), grids(std::move(grids)), owners(owners), accumulates(accumulates) {}

  /// An input is only read, though its type no longer says so.
  static View view_of(const SetView& array) {
    const ConstView view = std::visit([](const ConstView& one) { return one; }, Internals::value(array));
    return {const_cast<void*>(view.data()), view.dtype(), view.shape(), view.strides(), view.device()};
  }

  bool has_host_arrays() const {
    const auto is_on_host = [](const SetView* array) { return view_of(*array).device().is_cpu(); };
    return std::ranges::any_of(spectra, is_on_host) || std::ranges::any_of(grids, is_on_host);
  }
  Index series_of_level() const {
    const Shape shape = view_of(*grids.front()).shape();
    return std::ssize(grids) * (shape.size() > 3 ? shape[1] : 1);
  }

  std::vector<SetView*> spectra;
  std::vector<SetView*> grids;
  std::vector<int>* owners = nullptr;
  bool accumulates = false;
};

FieldSet some_levels(FieldSet set, Range levels, int column) {
  const SetParts parts(set);
  const auto owners = parts.owners->begin();
  const Index own_before = std::count(owners, owners + levels.begin, column);
  const Index own = std::count(owners + levels.begin, owners + levels.end, column);
  for (SetView* array : parts.spectra)
    *array = own > 0 ? SetParts::view_of(*array).slice(-1, own_before, own) : SetView();
  for (SetView* array : parts.grids) *array = slice_of(SetParts::view_of(*array), -2, levels);
  *parts.owners = std::vector(owners + levels.begin, owners + levels.end);
  return set;
}

/// Each batch has some levels of every column, so that all of them compute at once.
std::vector<std::vector<FieldSet>> cut_into_batches(std::vector<FieldSet> sets, int columns, int column) {
  std::vector<std::vector<FieldSet>> batches;
  std::vector<Index> batch_of(columns);
  std::vector<Index> series_of(columns);
  for (FieldSet& set : sets) {
    const SetParts parts(set);
    std::vector<Index> by_level;
    for (const int owner : *parts.owners) {
      if (series_of[owner] > 0 && series_of[owner] + parts.series_of_level() > batch_series) {
        ++batch_of[owner];
        series_of[owner] = 0;
      }
      series_of[owner] += parts.series_of_level();
      by_level.push_back(batch_of[owner]);
    }
    for (Range levels; levels.end < std::ssize(by_level);) {
      levels.begin = levels.end;
      while (levels.end < std::ssize(by_level) && by_level[levels.end] == by_level[levels.begin]) ++levels.end;
      batches.resize(std::max(std::ssize(batches), by_level[levels.begin] + 1));
      batches[by_level[levels.begin]].push_back(some_levels(set, levels, column));
    }
  }
  const auto fits = [](const std::vector<FieldSet>& batch) { return std::ssize(batch) <= max_field_sets; };
  return std::ranges::all_of(batches, fits) ? batches : std::vector<std::vector<FieldSet>>{sets};
}

/// An array on the host, and its place in a slot.
struct Transfer {
  Index bytes() const { return host.shape().elements() * size_of(host.dtype()); }

  SetView* in_set;
  View host;
  Index offset;
  bool is_blocked;
  bool goes_up;
  bool comes_down;
};

std::vector<Transfer> transfers_of(std::vector<FieldSet>& batch, HostBatches::Way way) {
  constexpr Index alignment = 256;
  std::vector<Transfer> transfers;
  const auto add = [&](SetView* array, bool is_blocked, bool is_input, bool accumulates) {
    const View host = SetParts::view_of(*array);
    const Index offset =
        transfers.empty() ? 0 : round_up(transfers.back().offset + transfers.back().bytes(), alignment);
    if (host.device().is_cpu())
      transfers.push_back({array, host, offset, is_blocked, is_input || accumulates, !is_input});
  };
  for (FieldSet& set : batch) {
    const SetParts parts(set);
    for (SetView* array : parts.spectra) add(array, false, way == HostBatches::Way::to_grid, parts.accumulates);
    for (SetView* array : parts.grids) add(array, true, way == HostBatches::Way::to_spectra, false);
  }
  return transfers;
}

}  // namespace

class HostBatches::State {
 public:
  explicit State(const Group& group)
      : group_(group), gpu_(*state_of(group).backend), host_(open_backend({Device::cpu(), group.threads(), {}})) {
    if (gpu_.links() == nullptr) fail(Status::invalid_argument, "group must be on a GPU");
    for (Slot& slot : slots_) slot.stream = gpu_.links()->make_stream();
  }

  void run(const Transform& transform, Way way, std::vector<FieldSet> sets, bool may_cut, const Call& call) {
    const Mesh& mesh = transform.mesh();
    const bool has_host_arrays =
        std::ranges::any_of(sets, [](FieldSet& set) { return SetParts(set).has_host_arrays(); });
    std::vector<std::vector<FieldSet>> batches{sets};
    if (may_cut && group_maximum(group_, has_host_arrays ? 1 : 0) > 0)
      batches = cut_into_batches(sets, mesh.axes()[1].size, mesh.coordinate(mesh.axes()[1].name));
    std::vector<std::vector<Transfer>> transfers;
    agree_on_call(group_, "a call on host arrays", [&](Terms& terms) {
      for (std::vector<FieldSet>& batch : batches) {
        Slot& slot = slots_[transfers.size() % slots_.size()];
        const std::vector<Transfer>& own = transfers.emplace_back(transfers_of(batch, way));
        if (!own.empty()) reserve(slot, own.back().offset + own.back().bytes());
      }
      terms.add("the number of batches", batches.size());
    });
    points_ = transform.grid_layout().block().count.elements();
    // The slots' streams do not wait for the default one, on which the caller may have filled its arrays.
    group_.synchronize();
    std::shared_ptr<StreamMark> computed;
    for (std::size_t next = 0; next < batches.size() + slots_.size(); ++next) {
      const Slot& slot = slots_[next % slots_.size()];
      const Execution execution{.stream = slot.stream.get()};
      if (next >= slots_.size()) {
        group_.synchronize(execution);
        unpack(slot, transfers[next - slots_.size()]);
      }
      if (next >= batches.size()) continue;
      upload(slot, transfers[next]);
      // The batches share the transform's workspace.
      if (computed) computed->precede(execution.stream);
      call(batches[next], execution);
      computed = gpu_.links()->mark(execution.stream);
      download(slot, transfers[next]);
    }
  }

 private:
  struct Slot {
    std::shared_ptr<void> stream;
    Memory pinned;
    Memory on_gpu;
    Index bytes = 0;
  };

  void reserve(Slot& slot, Index bytes) {
    if (bytes <= slot.bytes && slot.on_gpu) return;
    slot = {slot.stream, nullptr, nullptr};
    slot = {slot.stream, gpu_.links()->allocate_pinned(bytes), gpu_.allocate(bytes), bytes};
  }

  /// Between the caller's array and pinned memory. What follows the last point of a blocked array is left alone.
  void copy_on_host(const Slot& slot, const Transfer& transfer, bool packs) const {
    const View pinned(slot.pinned.get() + transfer.offset, transfer.host.dtype(), transfer.host.shape());
    const auto copy_part = [&](const auto& part_of) {
      host_->copy(part_of(packs ? transfer.host : pinned), part_of(packs ? pinned : transfer.host), nullptr);
    };
    if (transfer.bytes() == 0) return;
    if (!transfer.is_blocked) return copy_part([](const View& all) { return all; });
    const Index length = pinned.shape()[-1];
    copy_part([&](const View& all) { return all.slice(0, 0, points_ / length); });
    if (points_ % length > 0)
      copy_part([&](const View& all) { return all.select(0, points_ / length).slice(-1, 0, points_ % length); });
  }

  void upload(const Slot& slot, std::span<const Transfer> transfers) const {
    for (const Transfer& transfer : transfers) {
      std::byte* const on_gpu = slot.on_gpu.get() + transfer.offset;
      *transfer.in_set = View(on_gpu, transfer.host.dtype(), transfer.host.shape(), gpu_.device());
      if (!transfer.goes_up) continue;
      copy_on_host(slot, transfer, true);
      gpu_.links()->copy_bytes(slot.pinned.get() + transfer.offset, on_gpu, transfer.bytes(), slot.stream.get());
    }
  }

  void download(const Slot& slot, std::span<const Transfer> transfers) const {
    for (const Transfer& transfer : transfers) {
      if (transfer.comes_down) {
        gpu_.links()->copy_bytes(slot.on_gpu.get() + transfer.offset, slot.pinned.get() + transfer.offset,
                                 transfer.bytes(), slot.stream.get());
      }
    }
  }

  void unpack(const Slot& slot, std::span<const Transfer> transfers) const {
    for (const Transfer& transfer : transfers) {
      if (transfer.comes_down) copy_on_host(slot, transfer, false);
    }
  }

  Group group_;
  Backend& gpu_;
  std::shared_ptr<Backend> host_;
  std::array<Slot, 2> slots_;
  Index points_ = 0;  ///< This rank's, in the call that is running.
};

HostBatches::HostBatches(const Group& group) : state_(std::make_shared<State>(group)) {}

void HostBatches::run(const Transform& transform, Way way, const std::vector<FieldSet>& sets, bool may_cut,
                      const Call& call) {
  state_->run(transform, way, sets, may_cut, call);
}

bool is_on_gpu(const Group& group, const void* address) {
  DeviceLinks* const links = state_of(group).backend->links();
  return links != nullptr && links->holds(address);
}

}  // namespace tesseral::detail
