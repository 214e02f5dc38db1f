// The rounds of a redistribution that the transport carries out as one of its own collectives.

#include "comm/redistribution.hpp"

namespace tesseral {

using Native = NativeCollective::Kind;

bool is_native(const Group& group, Native kind, DType dtype) {
  const std::shared_ptr<Transport>& transport = state_of(group).transport;
  if (!transport || !transport->has_collectives()) return false;
  // NCCL adds in an order of its own, which only matters from three terms on, and never for integers.
  return kind == Native::broadcast || kind == Native::all_gather || group.size() == 2 || dtype == DType::i64;
}

Piece Redistribution::native_input(const Routing& routing, int part) const {
  return routing.outgoing(pattern_.native == Native::reduce_scatter ? part : group_.rank());
}

Place Redistribution::native_output(const Routing& routing, int part) const {
  return routing.incoming(pattern_.native == Native::broadcast ? pattern_.root : part);
}

Redistribution::NativeSides Redistribution::native_sides(const Routing& routing, Index round) const {
  NativeSides sides;
  if (pattern_.native == Native::reduce_scatter) sides.inputs = group_.size();
  if (pattern_.native == Native::broadcast && group_.rank() != pattern_.root) sides.inputs = 0;
  if (pattern_.native == Native::all_gather) sides.outputs = group_.size();
  const Range elements = native_output(routing, 0).elements;
  // NCCL can use the caller's array where the ranks' parts lie back to back in it. With several rounds they have gaps.
  const auto place = [&](int parts, const auto& part_at) {
    const auto memory_of = [&](int part) { return lent_memory(part_at(part).view, part_at(part).elements, round); };
    Spot spot{sides.staged_bytes, parts == 1 || (parts > 1 && elements.size() <= quota_) ? memory_of(0) : nullptr};
    for (int part = 1; part < parts && spot.lent != nullptr; ++part) {
      if (memory_of(part) != spot.lent + part * bytes_of(elements)) spot.lent = nullptr;
    }
    if (spot.lent == nullptr) sides.staged_bytes += parts * padded_bytes(round_of(elements, round));
    return spot;
  };
  sides.output = place(sides.outputs, [&](int part) { return native_output(routing, part); });
  sides.input = place(sides.inputs, [&](int part) { return native_input(routing, part); });
  if (sides.inputs == 0) sides.input = sides.output;
  return sides;
}

void Redistribution::list_native(const Routing& routing, Index round) const {
  const Range elements = round_of(native_output(routing, 0).elements, round);
  if (elements.empty()) return;
  const NativeSides sides = native_sides(routing, round);
  std::byte* const input = staging().at(sides.input);
  for (int part = 0; part < sides.inputs && sides.input.lent == nullptr; ++part) {
    const Piece piece = native_input(routing, part);
    pack(backend(), piece.view, round_of(piece.elements, round), input + part * bytes_of(elements), execution_.stream);
  }
  staging().collect({*pattern_.native, pattern_.root, dtype_, elements.size(), input, staging().at(sides.output)});
}

void Redistribution::deliver_native(const Routing& routing, Index round) const {
  const NativeSides sides = native_sides(routing, round);
  for (int part = 0; part < sides.outputs && sides.output.lent == nullptr; ++part) {
    const Place place = native_output(routing, part);
    const Range elements = round_of(place.elements, round);
    unpack(backend(), staging().at(sides.output) + part * bytes_of(elements), place.view, elements, execution_.stream);
  }
}

}  // namespace tesseral
