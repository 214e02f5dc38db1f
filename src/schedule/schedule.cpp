#include "schedule/schedule.hpp"

#include <functional>
#include <queue>
#include <utility>

#include "layout/partitions.hpp"
#include "schedule/chunks.hpp"

namespace tesseral {
namespace {

// Rings in a cache line of float32, when there is one field. Offsets that are multiples of it suit any field count.
constexpr Index alignment = 16;

/// Takes `count` reals at the end of the buffer, and lists them as a message unless they stay on this rank.
Index reserve(Route& route, std::vector<Message>* messages, int peer, Index count) {
  const Index offset = route.size;
  if (messages != nullptr && count > 0) messages->push_back({peer, offset, count});
  route.size = round_up(offset + count, alignment);
  return offset;
}

class Builder {
 public:
  Builder(const Problem& problem, const Layout& grid_layout, const Layout& coefficient_layout,
          const Placement& placement)
      : problem_(problem),
        grid_layout_(grid_layout),
        coefficient_layout_(coefficient_layout),
        rank_(placement.rank),
        height_(placement.height),
        width_(placement.width),
        team_width_(width_ / placement.teams),
        orders_of_(static_cast<std::size_t>(height_) * team_width_) {
    const int rank = placement.rank;
    const int teams = placement.teams;
    out_.packed = coefficient_layout.is_packed();
    assign_orders();
    out_.grid_block = grid_block(rank);
    out_.coefficient_block = coefficient_layout.block(rank);
    out_.team = rank % width_ / team_width_;
    out_.links.resize(teams);
    out_.rings = rings_of(member());
    for (const Index m : orders_of_[member()]) out_.orders.push_back({m, {}, {}});
  }

  Schedule build() && {
    plan_grid_exchange();
    plan_fourier_exchange();
    out_.packed ? place_packed_orders() : plan_spectral_exchange();
    return std::move(out_);
  }

 private:
  int members() const { return height_ * team_width_; }
  int member_of(int rank) const { return rank / width_ * team_width_ + rank % width_ % team_width_; }
  int member() const { return member_of(rank_); }
  int rank_of(int team, int member) const {
    return member / team_width_ * width_ + team * team_width_ + member % team_width_;
  }

  void assign_orders() {
    if (!out_.packed) {
      const std::vector<int> owners = deal_orders(problem_, members());
      for (Index m = 0; m < problem_.orders(); ++m) orders_of_[owners[m]].push_back(m);
      return;
    }
    for (int member = 0; member < members(); ++member) {
      for (const OrderRun& run : coefficient_layout_.orders(rank_of(0, member)))
        orders_of_[member].push_back(run.order);
    }
  }

  Block grid_block(int rank) const {
    const Block block = grid_layout_.block(rank);
    if (!problem_.grid.is_reduced()) return block;
    return {{0, block.offset[0]}, {1, block.count[0]}, {1, block.stored[0]}};
  }

  Range rings_of(int member) const {
    const Partition& rows = grid_layout_.partition(0);
    const int h = member / team_width_;
    if (!problem_.grid.is_reduced()) return owned_range(rows, h).share(member % team_width_, team_width_);
    // A ring goes to the member that has its middle.
    const Range row{rows.offset(h * width_), owned_range(rows, (h + 1) * width_ - 1).end};
    const Range points =
        team_width_ == width_ ? owned_range(rows, member) : row.share(member % team_width_, team_width_);
    return {first_ring_from(points.begin), first_ring_from(points.end)};
  }

  Index first_ring_from(Index point) const {
    const Grid& grid = problem_.grid;
    return first_false({0, grid.rings()},
                       [&](Index ring) { return grid.ring_offset(ring) + grid.ring_length(ring) / 2 < point; });
  }

  /// What some rings have in common with a rank's block.
  RingPiece overlap(Range rings, const Block& block) const {
    const Grid& grid = problem_.grid;
    const Range rows{block.offset[0], block.offset[0] + block.count[0]};
    const Range points{block.offset[1], block.offset[1] + block.count[1]};
    if (!grid.is_reduced()) return {rows.intersect(rings), points, RingPiece::in_place};
    return {rows, points.intersect({grid.ring_offset(rings.begin), grid.ring_offset(rings.end)}), RingPiece::in_place};
  }

  // Longitudes are traded for fields and rings. On a full grid this stays inside one row of the mesh.
  void plan_grid_exchange() {
    Route& own_route = out_.links[out_.team].grid_route;
    const auto size_of = [](const RingPiece& piece) { return piece.rings.size() * piece.points.size(); };
    for (int peer = 0; peer < height_ * width_; ++peer) {
      if (!problem_.grid.is_reduced() && peer / width_ != rank_ / width_) continue;
      RingPiece here = overlap(out_.rings, grid_block(peer));
      if (peer != rank_) {
        here.offset = reserve(own_route, &own_route.spectral_side, peer, size_of(here));
        TeamLink& link = out_.links[peer % width_ / team_width_];
        RingPiece there = overlap(rings_of(member_of(peer)), out_.grid_block);
        there.offset = reserve(link.grid_route, &link.grid_route.grid_side, peer, size_of(there));
        if (size_of(there) > 0) link.block_pieces.push_back(there);
      }
      if (size_of(here) > 0) out_.ring_pieces.push_back(here);
    }
  }

  /// Lays out the Fourier coefficients of one member's rings for another member's orders.
  template <class Keep>
  void place_rows(int ring_member, int order_member, const Keep& keep) {
    Route& route = out_.fourier_route;
    const bool stays = ring_member == order_member;
    const Range rings = rings_of(ring_member);
    Index used = 0;
    for (std::size_t i = 0; i < orders_of_[order_member].size(); ++i) {
      const Index m = orders_of_[order_member][i];
      const Range kept = rings.intersect(problem_.rings_of(m));
      // What stays here is padded so that the FFT's vectors fall on whole cache lines. Messages have no padding.
      const Index lead = stays && !kept.empty() ? (kept.begin - rings.begin) % alignment : 0;
      // An odd number of lines keeps the orders in different cache sets.
      const Index plane =
          stays && !kept.empty() ? (ceil_div(lead + kept.size(), alignment) | 1) * alignment : kept.size();
      keep(i, m, FourierRow{kept, route.size + used + lead, plane});
      used += 2 * plane;
    }
    const bool outgoing = ring_member == member();
    std::vector<Message>& messages = outgoing ? route.grid_side : route.spectral_side;
    reserve(route, stays ? nullptr : &messages, rank_of(out_.team, outgoing ? order_member : ring_member), used);
  }

  // Inside a team, rings are traded for orders.
  void plan_fourier_exchange() {
    out_.ring_rows.resize(problem_.orders());
    for (int other = 0; other < members(); ++other) {
      place_rows(other, member(), [&](std::size_t i, Index m, const FourierRow& row) {
        if (!row.rings.empty()) out_.orders[i].rows.push_back(row);
        if (other == member()) out_.ring_rows[m] = row;
      });
      if (other == member()) continue;
      place_rows(member(), other, [&](std::size_t, Index m, const FourierRow& row) { out_.ring_rows[m] = row; });
    }
  }

  /// Lays out the coefficients that a member computes for one rank's block, and returns their count.
  template <class Keep>
  Index place_runs(const Route& route, int order_member, int block_rank, const Keep& keep) const {
    const Range degrees = owned_range(coefficient_layout_.partition(0), block_rank / width_);
    const Range orders = owned_range(coefficient_layout_.partition(1), block_rank % width_);
    const std::vector<Index>& dealt = orders_of_[order_member];
    Index used = 0;
    for (auto m = std::lower_bound(dealt.begin(), dealt.end(), orders.begin); m != dealt.end() && *m < orders.end;
         ++m) {
      const Range kept = degrees.intersect({*m, degrees.end});
      keep(m - dealt.begin(), *m, DegreeRun{kept, route.size + used});
      used += 2 * kept.size();
    }
    return used;
  }

  void place_packed_orders() {
    Index used = 0;
    for (OwnOrder& own : out_.orders) {
      own.runs.push_back({{own.order, problem_.spectrum.truncation() + 1}, used});
      used += 2 * own.runs.back().degrees.size();
    }
    reserve(out_.links[out_.team].spectral_route, nullptr, rank_, used);
  }

  // Whole orders are traded for the caller's blocks.
  void plan_spectral_exchange() {
    const Range own_orders =
        owned_range(coefficient_layout_.partition(1), rank_ % width_).intersect({0, problem_.orders()});
    for (TeamLink& link : out_.links) link.block_runs.resize(own_orders.size());
    Route& own_route = out_.links[out_.team].spectral_route;
    for (int peer = 0; peer < height_ * width_; ++peer) {
      const Index computed = place_runs(own_route, member(), peer, [&](Index i, Index m, const DegreeRun& run) {
        if (!run.degrees.empty()) out_.orders[i].runs.push_back(run);
        if (peer == rank_) out_.links[out_.team].block_runs[m - own_orders.begin] = run;
      });
      reserve(own_route, peer == rank_ ? nullptr : &own_route.grid_side, peer, computed);
      if (peer == rank_) continue;
      TeamLink& link = out_.links[peer % width_ / team_width_];
      const Index stored =
          place_runs(link.spectral_route, member_of(peer), rank_,
                     [&](Index, Index m, const DegreeRun& run) { link.block_runs[m - own_orders.begin] = run; });
      reserve(link.spectral_route, &link.spectral_route.spectral_side, peer, stored);
    }
  }

  const Problem& problem_;
  const Layout& grid_layout_;
  const Layout& coefficient_layout_;
  int rank_;
  int height_;
  int width_;
  int team_width_;
  std::vector<std::vector<Index>> orders_of_;
  Schedule out_;
};

}  // namespace

int choose_teams(const Problem& problem, int height, int width, Index expected_fields) {
  Index total_work = 0;
  for (Index m = 0; m < problem.orders(); ++m) total_work += problem.work_of(m);
  const Index groups = ceil_div(expected_fields * problem.components, field_group);
  int best = 1;
  double best_time = 0;
  for (int teams = 1; teams <= width; ++teams) {
    if (width % teams != 0) continue;
    // The busiest member has at least the mean work, and at least order 0.
    const Index members = Index{height} * (width / teams);
    const auto work = static_cast<double>(std::max(ceil_div(total_work, members), problem.work_of(0)));
    // Without a hint, assume a few groups of fields.
    constexpr Index assumed_groups = 4;
    const double time = work * static_cast<double>(ceil_div(groups > 0 ? groups : assumed_groups, teams));
    // More teams send fewer messages, which is worth a little imbalance. Unknown field counts must earn them.
    const double tolerance = groups > 0 ? 1.08 : 0.8;
    if (teams == 1 || time <= tolerance * best_time) {
      best = teams;
      best_time = teams == 1 ? time : std::min(best_time, time);
    }
  }
  return best;
}

std::vector<int> deal_orders(const Problem& problem, int members) {
  // Work falls with the order, so this is the longest-first greedy rule.
  using Load = std::pair<Index, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
  for (int member = 0; member < members; ++member) lightest.emplace(0, member);
  std::vector<int> owners(problem.orders());
  for (Index m = 0; m < problem.orders(); ++m) {
    const auto [load, member] = lightest.top();
    lightest.pop();
    owners[m] = member;
    lightest.emplace(load + problem.work_of(m), member);
  }
  return owners;
}

Schedule make_schedule(const Problem& problem, const Layout& grid_layout, const Layout& coefficient_layout,
                       const Placement& placement) {
  return Builder(problem, grid_layout, coefficient_layout, placement).build();
}

}  // namespace tesseral
