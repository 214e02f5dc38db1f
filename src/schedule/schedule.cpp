#include "schedule/schedule.hpp"

#include <functional>
#include <queue>
#include <utility>

#include "layout/partitions.hpp"
#include "schedule/chunks.hpp"

namespace tesseral {
namespace {

// Rings in a cache line of float32, when there is one series. Offsets that are multiples of it suit any number of
// series.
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
  Builder(const Problem& problem, const SegmentTable& owners, const Layout& coefficient_layout,
          const Placement& placement)
      : problem_(problem),
        owners_(owners),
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
    assign_rings();
    out_.coefficient_block = coefficient_layout.block(rank);
    out_.team = team_of(rank);
    out_.links.resize(teams);
    out_.rings = rings_of(member());
    for (const Index m : orders_of_[member()]) out_.orders.push_back({m, {}, {}});
  }

  Schedule build() && {
    plan_grid_exchange();
    plan_fourier_exchange();
    list_dropped_rows();
    if (out_.packed) {
      place_packed_orders();
    } else {
      plan_spectral_exchange();
    }
    return std::move(out_);
  }

 private:
  int members() const { return height_ * team_width_; }
  int member_of(int rank) const { return rank / width_ * team_width_ + rank % width_ % team_width_; }
  int team_of(int rank) const { return rank % width_ / team_width_; }
  int member() const { return member_of(rank_); }
  int rank_of(int team, int member) const {
    return member / team_width_ * width_ + team * team_width_ + member % team_width_;
  }

  void assign_orders() {
    if (!out_.packed) {
      const std::vector<int> takers = deal_orders(problem_, members());
      for (Index m = 0; m < problem_.orders(); ++m) orders_of_[takers[m]].push_back(m);
      return;
    }
    for (int member = 0; member < members(); ++member) {
      for (const OrderRun& run : coefficient_layout_.orders(rank_of(0, member)))
        orders_of_[member].push_back(run.order);
    }
  }

  // Each row of the mesh gets as many points as its ranks own, in storage order, and its members share them evenly. A
  // ring goes to the member that has its middle. Where rows own bands of latitude, most points so stay in their row.
  void assign_rings() {
    const Grid& grid = problem_.grid;
    Range row;
    for (int h = 0; h < height_; ++h) {
      row.begin = row.end;
      for (int w = 0; w < width_; ++w) row.end += owners_.points(h * width_ + w);
      for (int seat = 0; seat < team_width_; ++seat) {
        const Index point = row.share(seat, team_width_).begin;
        first_rings_.push_back(first_false({0, grid.rings()}, [&](Index ring) {
          return grid.ring_offset(ring) + grid.ring_length(ring) / 2 < point;
        }));
      }
    }
    first_rings_.push_back(grid.rings());
  }
  Range rings_of(int member) const { return {first_rings_[member], first_rings_[member + 1]}; }

  /// Lays out one rank's segments on some rings as one piece at the end of a buffer, and returns its points.
  template <class Keep>
  Index place_segments(const Route& route, int owner, Range rings, const Keep& keep) const {
    if (owners_.rings(owner).intersect(rings).empty()) return 0;
    SegmentPlace place{.piece_offset = route.size};
    for (const Segment& segment : owners_.of(owner))
      place.piece_points += rings.contains(segment.ring) ? segment.count : 0;
    for (const Segment& segment : owners_.of(owner)) {
      if (rings.contains(segment.ring)) {
        place.first = segment.first;
        place.count = segment.count;
        keep(segment.ring, place);
        place.piece_point += segment.count;
      }
      place.own_point += segment.count;
    }
    return place.piece_points;
  }

  // The ranks' segments are traded for whole rings of some of the fields.
  void plan_grid_exchange() {
    Route& own_route = out_.links[out_.team].grid_route;
    std::vector<std::vector<SegmentPlace>> by_ring(out_.rings.size());
    for (int peer = 0; peer < height_ * width_; ++peer) {
      const Index arriving = place_segments(own_route, peer, out_.rings, [&](Index ring, SegmentPlace place) {
        place.in_place = peer == rank_;
        by_ring[ring - out_.rings.begin].push_back(place);
      });
      if (peer == rank_) continue;
      reserve(own_route, &own_route.spectral_side, peer, arriving);
      TeamLink& link = out_.links[team_of(peer)];
      const Index leaving = place_segments(link.grid_route, rank_, rings_of(member_of(peer)),
                                           [&](Index, const SegmentPlace& place) { link.segments.push_back(place); });
      reserve(link.grid_route, &link.grid_route.grid_side, peer, leaving);
    }
    out_.ring_starts.push_back(0);
    for (std::vector<SegmentPlace>& ring : by_ring) {
      std::ranges::sort(ring, {}, &SegmentPlace::first);
      out_.ring_segments.insert(out_.ring_segments.end(), ring.begin(), ring.end());
      out_.ring_starts.push_back(std::ssize(out_.ring_segments));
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

  void list_dropped_rows() {
    for (Index ring = out_.rings.begin; ring < out_.rings.end; ++ring) {
      for (Index m = problem_.highest_order[problem_.pair_of(ring)] + 1; m < problem_.orders(); ++m) {
        const FourierRow& row = out_.ring_rows[m];
        if (!row.rings.contains(ring)) break;
        out_.dropped_rows.push_back({{ring, ring + 1}, row.offset + ring - row.rings.begin, row.plane});
      }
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
      TeamLink& link = out_.links[team_of(peer)];
      const Index stored =
          place_runs(link.spectral_route, member_of(peer), rank_,
                     [&](Index, Index m, const DegreeRun& run) { link.block_runs[m - own_orders.begin] = run; });
      reserve(link.spectral_route, &link.spectral_route.spectral_side, peer, stored);
    }
  }

  const Problem& problem_;
  const SegmentTable& owners_;
  const Layout& coefficient_layout_;
  int rank_;
  int height_;
  int width_;
  int team_width_;
  std::vector<std::vector<Index>> orders_of_;
  std::vector<Index> first_rings_;  ///< For each member, and then the end.
  Schedule out_;
};

}  // namespace

int choose_teams(const Problem& problem, int height, int width, std::optional<Index> expected_series) {
  Index total_work = 0;
  for (Index m = 0; m < problem.orders(); ++m) total_work += problem.work_of(m);
  constexpr Index assumed_vectors = 4;
  const Index vectors = expected_series ? ceil_div(*expected_series, vector_series) : assumed_vectors;
  int best = 1;
  double best_time = 0;
  for (int teams = 1; teams <= width; ++teams) {
    if (width % teams != 0) continue;
    // The busiest member has at least the mean work, and at least order 0.
    const Index members = Index{height} * (width / teams);
    const auto work = static_cast<double>(std::max(ceil_div(total_work, members), problem.work_of(0)));
    const double time = work * static_cast<double>(ceil_div(vectors, teams));
    // More teams send fewer messages, which is worth a little imbalance. Without a field count, add teams only for a
    // clear gain: a team that gets no field idles.
    const double tolerance = expected_series ? 1.08 : 0.8;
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

Schedule make_schedule(const Problem& problem, const SegmentTable& owners, const Layout& coefficient_layout,
                       const Placement& placement) {
  return Builder(problem, owners, coefficient_layout, placement).build();
}

}  // namespace tesseral
