#include "schedule/schedule.hpp"

#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "layout/nested_order.hpp"
#include "layout/partitions.hpp"
#include "math/roots_of_unity.hpp"

namespace tesseral {
namespace {

// Messages start on multiples of this many reals, which is 64 bytes at least.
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
          const Placement& placement, const BufferPolicy& policy)
      : problem_(problem),
        policy_(policy),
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
    list_short_rings();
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
    if (problem_.grid.is_reduced() && policy_.ring_cost != nullptr && members() > 1) return assign_rings_by_cost();
    std::vector<Index> middles;
    middles.reserve(problem_.rings.size());
    Index before = 0;
    for (const Ring& ring : problem_.rings)
      middles.push_back(std::exchange(before, before + ring.length) + ring.length / 2);
    Range row;
    for (int h = 0; h < height_; ++h) {
      row.begin = row.end;
      for (int w = 0; w < width_; ++w) row.end += owners_.points(h * width_ + w);
      for (int seat = 0; seat < team_width_; ++seat)
        first_rings_.push_back(std::ranges::lower_bound(middles, row.share(seat, team_width_).begin) - middles.begin());
    }
    first_rings_.push_back(problem_.ring_count());
  }

  // A reduced grid's rings differ in their cost for each point. Stages overlap, so what counts is a member's whole
  // work, and one whose orders are heavier gets fewer rings.
  void assign_rings_by_cost() {
    std::vector<double> middles;
    middles.reserve(problem_.rings.size());
    double of_rings = 0;
    for (Index ring = 0; ring < problem_.ring_count(); ++ring) {
      const Index length = problem_.rings[ring].length;
      const double cost = length > 0 ? policy_.ring_cost(length, problem_.orders_on(ring)) : 0;
      middles.push_back(std::exchange(of_rings, of_rings + cost) + cost / 2);
    }
    std::vector<double> shares(members());
    for (int member = 0; member < members(); ++member) {
      for (const Index m : orders_of_[member]) shares[member] -= static_cast<double>(problem_.work_of(m));
    }
    const double mean = (of_rings - std::accumulate(shares.begin(), shares.end(), 0.0)) / members();
    for (double& share : shares) share = std::max(0.0, share + mean);
    const double all = std::accumulate(shares.begin(), shares.end(), 0.0);
    double before = 0;
    for (const double share : shares)
      first_rings_.push_back(std::ranges::lower_bound(middles, std::exchange(before, before + share * of_rings / all)) -
                             middles.begin());
    first_rings_.push_back(problem_.ring_count());
  }
  Range rings_of(int member) const { return {first_rings_[member], first_rings_[member + 1]}; }

  /// Lays out one rank's segments on some rings as one piece at the end of a buffer, and returns its points.
  template <class Keep>
  Index place_segments(const Route& route, int owner, Range rings, const Keep& keep) const {
    const std::vector<Index>& places = problem_.places;
    const Range owned = owners_.rings(owner);
    if (owned.empty() || rings.intersect({places[owned.begin], places[owned.end - 1] + 1}).empty()) return 0;
    SegmentPlace place{.piece_offset = route.size};
    for (const Segment& segment : owners_.of(owner))
      place.piece_points += rings.contains(places[segment.ring]) ? segment.count : 0;
    for (const Segment& segment : owners_.of(owner)) {
      if (rings.contains(places[segment.ring])) {
        place.first = segment.first;
        place.count = segment.count;
        keep(places[segment.ring], place);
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
    if (problem_.grid.is_nested()) {
      Index before = 0;
      for (int rank = 0; rank < rank_; ++rank) before += owners_.points(rank);
      out_.nested_places = nested_places(problem_.grid, {before, before + owners_.points(rank_)});
    }
    for (int peer = 0; peer < height_ * width_; ++peer) {
      const bool in_place = peer == rank_ && (!problem_.grid.is_nested() || policy_.gathers_nested_rings);
      const Index arriving = place_segments(own_route, peer, out_.rings, [&](Index ring, SegmentPlace place) {
        place.in_place = in_place;
        by_ring[ring - out_.rings.begin].push_back(place);
        if (peer == rank_ && !in_place) out_.links[out_.team].segments.push_back(place);
      });
      if (!in_place) reserve(own_route, peer == rank_ ? nullptr : &own_route.spectral_side, peer, arriving);
      if (peer == rank_) continue;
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
      const bool is_padded = stays && !kept.empty() && policy_.pad_row != nullptr;
      const auto [lead, plane] =
          is_padded ? policy_.pad_row(kept.begin - rings.begin, kept.size()) : RowPadding{0, kept.size()};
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

  void list_short_rings() {
    for (Index number = out_.rings.begin; number < out_.rings.end; ++number) {
      const Ring& ring = problem_.rings[number];
      const Range dropped{problem_.orders_kept_on(number), problem_.orders_on(number)};
      const bool halves = problem_.halves_last_orders && 2 * (dropped.begin - 1) == ring.length;
      if (!dropped.empty() || halves) out_.dropping_rings.push_back({number, dropped, halves});
      if (problem_.step_sizes.size() < 2) continue;
      const Index kept = dropped.begin;
      const std::complex<long double> turn =
          clockwise_turn(static_cast<long double>(ring.length) * std::fmod(ring.first_longitude, 360.0L), 360);
      for (Index m = 0; m < kept && 2 * m <= ring.length; ++m) {
        if (m > 0 && ring.length - m >= kept) continue;
        out_.aliased_orders.push_back({static_cast<int>(number), static_cast<int>(m), static_cast<int>(ring.length),
                                       static_cast<int>(kept), static_cast<double>(turn.real()),
                                       static_cast<double>(-turn.imag())});
      }
    }
    // An order's rings follow each other in memory.
    std::ranges::sort(out_.aliased_orders, {},
                      [](const AliasedOrders& one) { return std::pair(one.lowest, one.ring); });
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
    out_.computed_size = used;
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
    }
    out_.computed_size = own_route.size;
    for (int peer = 0; peer < height_ * width_; ++peer) {
      if (peer == rank_) continue;
      TeamLink& link = out_.links[team_of(peer)];
      const Index stored =
          place_runs(link.spectral_route, member_of(peer), rank_,
                     [&](Index, Index m, const DegreeRun& run) { link.block_runs[m - own_orders.begin] = run; });
      reserve(link.spectral_route, &link.spectral_route.spectral_side, peer, stored);
    }
  }

  const Problem& problem_;
  const BufferPolicy& policy_;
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

int choose_teams(const Problem& problem, int height, int width, std::optional<Index> expected_vectors) {
  Index total_work = 0;
  for (Index m = 0; m < problem.orders(); ++m) total_work += problem.work_of(m);
  constexpr Index assumed_vectors = 4;
  const Index vectors = expected_vectors.value_or(assumed_vectors);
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
    const double tolerance = expected_vectors ? 1.08 : 0.8;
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
                       const Placement& placement, const BufferPolicy& policy) {
  return Builder(problem, owners, coefficient_layout, placement, policy).build();
}

}  // namespace tesseral
