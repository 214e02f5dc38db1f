#include "base/boxes.hpp"
#include "base/progress.hpp"
#include "comm/stage_timer.hpp"
#include "transform/pipeline.hpp"

namespace tesseral {

/// One call's way through its itinerary.
class Pipeline::Call {
 public:
  Call(Pipeline& pipeline, std::span<const Leg> legs, std::span<const SetArguments> sets, const Execution& execution)
      : pipeline_(pipeline),
        schedule_(pipeline.schedule_),
        stages_(*pipeline.stages_),
        offsets_(pipeline.offsets_),
        legs_(legs),
        sets_(sets),
        execution_(execution),
        real_bytes_(size_of(pipeline.problem_.dtype)),
        timer_(*state_of(pipeline.group_).backend, execution) {
    for (const SetArguments& set : sets) {
      set.for_each_spectrum(
          [&](const CallArray& array) { spectra_bytes_ += elements_of(*array.view) * size_of(array.view->dtype()); });
    }
  }

  /// The slots take turns, so that one's messages travel while the others are computed.
  void run() {
    const std::span slots = std::span(pipeline_.slots_).first(pipeline_.room_.slots);
    std::optional<SlotProgress> progress;
    if (slots.size() > 1) progress.emplace(slots);
    pipeline_.scratch_.use_on(execution_.stream);
    for (Slot& slot : slots) {
      slot.buffers.use_on(execution_.stream);
      slot.legs_done = legs_.size();
    }
    // With one slot more than a chunk has exchanges, chunks that start so many turns apart are always at different
    // stages. Each exchange then has a whole chunk's work to hide behind, and the link is never idle.
    const Index count = std::ssize(slots);
    const Index period = std::max<Index>(1, count - 1);
    std::array<bool, max_slots> has_started{};
    for (Index turn = 0, idle = 0; idle < count; ++turn) {
      bool& may_work = has_started[turn % count];
      may_work = may_work || turn % period == 0;
      const bool is_busy = may_work ? take_turn(slots[turn % count]) : !pipeline_.cutter_.is_done();
      idle = is_busy ? 0 : idle + 1;
    }
  }

 private:
  /// How a stage is run, and where its time is counted.
  struct Method {
    void (Call::*run)(Slot&, const Leg&);
    double Profile::* account;
  };

  class SlotProgress final : Progress {
   public:
    explicit SlotProgress(std::span<Slot> slots) : slots_(slots) {}

   private:
    void run() noexcept override {
      for (Slot& slot : slots_) slot.buffers.progress();
    }

    std::span<Slot> slots_;
  };

  /// Takes a slot up to its next exchange, and starts that. A slot that has finished its chunks takes the next of every
  /// team. False if none is left.
  bool take_turn(Slot& slot) {
    // In the order of Stage.
    static constexpr std::array<Method, 13> methods{{{&Call::move_grid, &Profile::pack},
                                                     {&Call::exchange_segments, &Profile::exchange},
                                                     {&Call::transform_rings, &Profile::fft},
                                                     {&Call::differentiate, &Profile::fft},
                                                     {&Call::drop_orders, &Profile::fft},
                                                     {&Call::fold_orders, &Profile::fft},
                                                     {&Call::exchange_orders, &Profile::exchange},
                                                     {&Call::transform_orders, &Profile::legendre},
                                                     {&Call::iterate, &Profile::pack},
                                                     {&Call::exchange_coefficients, &Profile::exchange},
                                                     {&Call::move_coefficients, &Profile::pack},
                                                     {&Call::hold_orders, &Profile::pack},
                                                     {&Call::release_orders, &Profile::pack}}};
    slot.buffers.finish(execution_);
    timer_.charge(&Profile::exchange);
    while (true) {
      if (slot.legs_done == legs_.size()) {
        if (pipeline_.cutter_.is_done()) return false;
        pipeline_.cutter_.cut(slot.chunks);
        slot.legs_done = 0;
      }
      const Leg& leg = legs_[slot.legs_done++];
      const Method& method = methods[static_cast<std::size_t>(leg.stage)];
      (this->*method.run)(slot, leg);
      if (method.account == &Profile::exchange) {
        slot.buffers.start(execution_);
        return true;
      }
      timer_.charge(method.account);
    }
  }

  // The caller's arrays hold the fields of every team. The stages between them take only the own team's chunk.

  void move_grid(Slot& slot, const Leg& leg) {
    for (int team = 0; team < pipeline_.teams(); ++team) {
      if (slot.chunks[team].empty() || schedule_.links[team].segments.empty()) continue;
      for (const GridFields& grid : pipeline_.arrays_.on_grid(sets_, slot.chunks[team], team)) {
        if (grid.size() > 0)
          stages_.move_grid(direction_of(leg.operation), team, grid, at(slot, offsets_.grid[team]), execution_.stream);
      }
    }
  }

  void transform_rings(Slot& slot, const Leg& leg) {
    if (own(slot).empty() || schedule_.rings.empty()) return;
    const auto [summed, eastward] = pipeline_.arrays_.on_grid(sets_, own(slot), schedule_.team);
    const Direction direction = direction_of(leg.operation);
    std::byte* const pieces = at(slot, offsets_.grid[schedule_.team]);
    stages_.transform_rings(direction, summed, pieces, at(slot, offsets_.fourier), execution_.stream);
    if (eastward.size() > 0) stages_.transform_rings(direction, eastward, pieces, derivatives(slot), execution_.stream);
  }

  void differentiate(Slot& slot, const Leg& leg) {
    if (own(slot).series.eastward == 0 || schedule_.rings.empty()) return;
    stages_.differentiate(direction_of(leg.operation), pipeline_.arrays_.eastward_sources(sets_, own(slot)),
                          own(slot).series.summed(), at(slot, offsets_.fourier), derivatives(slot), execution_.stream);
  }

  void drop_orders(Slot& slot, const Leg& leg) {
    if (own(slot).empty() || schedule_.dropping_rings.empty()) return;
    const bool is_of_synthesis = leg.operation == Operation::synthesis || leg.operation == Operation::adjoint_synthesis;
    stages_.drop_orders(is_of_synthesis, own(slot).series.summed(), at(slot, offsets_.fourier), execution_.stream);
  }

  void fold_orders(Slot& slot, const Leg& /*leg*/) {
    if (!own(slot).empty())
      stages_.fold_orders(own(slot).series.summed(), at(slot, offsets_.fourier), execution_.stream);
  }

  void transform_orders(Slot& slot, const Leg& leg) {
    const Chunk& chunk = own(slot);
    if (chunk.empty()) return;
    const bool has_gradients = sets_.front().kind == SetArguments::Kind::gradients;
    const bool allow_tf32 = execution_.allow_tf32 || state_of(pipeline_.group_).options.allow_tf32;
    stages_.transform_orders({leg.operation, chunk.series, chunk.singles, has_gradients, allow_tf32, leg.is_folded,
                              pipeline_.cutter_.call_series()},
                             at(slot, offsets_.fourier), at(slot, offsets_.spectral[schedule_.team]),
                             execution_.stream);
  }

  void iterate(Slot& slot, const Leg& leg) {
    const std::vector<double>& sizes = pipeline_.problem_.step_sizes;
    stages_.iterate({.spectral = at(slot, offsets_.spectral[schedule_.team]),
                     .residual = at(slot, offsets_.residual),
                     .solution = at(slot, offsets_.solution),
                     .count = schedule_.computed_size * own(slot).series.summed(),
                     .previous_size = leg.step > 0 ? sizes[leg.step - 1] : 0,
                     .size = sizes[leg.step],
                     .is_first = leg.step == 0,
                     .is_last = leg.step + 1 == std::ssize(sizes)},
                    execution_.stream);
  }

  /// A packed array holds only what the own team computes.
  void move_coefficients(Slot& slot, const Leg& leg) {
    const Direction direction = direction_of(leg.operation);
    for (int team = 0; team < pipeline_.teams(); ++team) {
      if (slot.chunks[team].empty() || (schedule_.packed && team != schedule_.team)) continue;
      if (const DegreeMajorArray* array = sets_.front().by_degree) {
        const ConstView& view = array->view;
        const DegreeMajorFields fields{static_cast<std::byte*>(const_cast<void*>(view.data())),
                                       view.dtype() != real_of(view.dtype()),
                                       view.strides()[0],
                                       slot.chunks[team].parts.front().fields,
                                       array->rows,
                                       array->places + team * array->rows};
        stages_.move_by_degree(direction, fields, at(slot, offsets_.spectral[team]), execution_.stream);
        continue;
      }
      const CoefficientFields spectra{pipeline_.arrays_.coefficients(sets_, slot.chunks[team], direction),
                                      spectra_bytes_};
      stages_.move_coefficients(direction, team, spectra, at(slot, offsets_.spectral[team]), execution_.stream);
    }
  }

  void hold_orders(Slot& slot, const Leg& /*leg*/) {
    if (!own(slot).empty()) pipeline_.held_.value().hold(own(slot), at(slot, offsets_.fourier), execution_.stream);
  }
  void release_orders(Slot& slot, const Leg& /*leg*/) {
    if (!own(slot).empty()) pipeline_.held_.value().release(own(slot), at(slot, offsets_.fourier), execution_.stream);
  }

  void exchange_segments(Slot& slot, const Leg& leg) {
    for (int team = 0; team < pipeline_.teams(); ++team) {
      list_messages(slot, leg, schedule_.links[team].grid_route, offsets_.grid[team],
                    slot.chunks[team].series.on_grid());
    }
  }
  void exchange_orders(Slot& slot, const Leg& leg) {
    list_messages(slot, leg, schedule_.fourier_route, offsets_.fourier, own(slot).series.summed());
  }
  void exchange_coefficients(Slot& slot, const Leg& leg) {
    for (int team = 0; team < pipeline_.teams(); ++team) {
      list_messages(slot, leg, schedule_.links[team].spectral_route, offsets_.spectral[team],
                    slot.chunks[team].series.summed());
    }
  }

  void list_messages(Slot& slot, const Leg& leg, const Route& route, Index buffer, Index series) const {
    const bool to_coefficients = direction_of(leg.operation) == Direction::to_coefficients;
    const Index unit = series * real_bytes_;
    for (const Message& message : to_coefficients ? route.grid_side : route.spectral_side)
      slot.buffers.send(message.peer, {byte_offset(buffer) + message.offset * unit}, message.count * unit);
    for (const Message& message : to_coefficients ? route.spectral_side : route.grid_side)
      slot.buffers.receive(message.peer, {byte_offset(buffer) + message.offset * unit}, message.count * unit);
  }

  const Chunk& own(const Slot& slot) const { return slot.chunks[schedule_.team]; }
  Index byte_offset(Index buffer) const { return buffer * pipeline_.room_.series * real_bytes_; }
  std::byte* at(Slot& slot, Index buffer) const { return slot.buffers.data() + byte_offset(buffer); }
  /// The Fourier buffer of the eastward derivatives follows that of the other series.
  std::byte* derivatives(Slot& slot) const {
    return at(slot, offsets_.fourier) + own(slot).series.summed() * schedule_.fourier_route.size * real_bytes_;
  }

  Pipeline& pipeline_;
  const Schedule& schedule_;
  TransformStages& stages_;
  const Buffers& offsets_;
  std::span<const Leg> legs_;
  std::span<const SetArguments> sets_;
  const Execution& execution_;
  Index real_bytes_;
  Index spectra_bytes_ = 0;
  StageTimer timer_;
};

void Pipeline::run(Operation operation, std::span<const SetArguments> sets, const Execution& execution) {
  if (cutter_.is_done()) return;
  if (!has_visitor_) return Call(*this, itineraries_[operation], sets, execution).run();
  Call(*this, visited_passes_[0], sets, execution).run();
  held_.value().visit_all();
  cutter_.rewind();
  Call(*this, visited_passes_[1], sets, execution).run();
}

}  // namespace tesseral
