#include "tesseral/mesh.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "comm/agreement.hpp"
#include "comm/mesh_choice.hpp"

namespace tesseral {
namespace {

std::string describe(const std::vector<Axis>& axes) {
  std::string list;
  for (const Axis& axis : axes) {
    list += text(list.empty() ? "" : " x ", axis.name, "=", axis.size == Axis::inferred ? "?" : text(axis.size));
  }
  return list;
}

std::vector<Axis> resolve_sizes(std::vector<Axis> axes, int ranks) {
  if (axes.empty()) fail(Status::invalid_argument, "axes is empty; a mesh needs at least one axis");
  Axis* inferred = nullptr;
  double product = 1;
  for (Axis& axis : axes) {
    if (axis.name.empty() || std::ranges::count(axes, axis.name, &Axis::name) > 1) {
      fail(Status::invalid_argument, "axes is ", describe(axes), "; each axis needs a name of its own");
    }
    if (axis.size == Axis::inferred && inferred == nullptr) {
      inferred = &axis;
    } else if (axis.size < 1) {
      fail(Status::invalid_argument, "axes is ", describe(axes),
           "; sizes must be positive, and at most one may be inferred, or both of h x w");
    } else {
      product *= axis.size;
    }
  }
  const bool divides = product <= ranks && ranks % static_cast<int>(product) == 0;
  if (inferred != nullptr && !divides) {
    fail(Status::invalid_argument, "axes ", describe(axes), ": the given sizes multiply to ", product,
         ", which does not divide the group's ", ranks, " ranks");
  }
  if (inferred == nullptr && product != ranks) {
    fail(Status::invalid_argument, "axes ", describe(axes), " multiply to ", product, ", but the group has ", ranks,
         ranks == 1 ? " rank" : " ranks");
  }
  if (inferred != nullptr) inferred->size = ranks / static_cast<int>(product);
  return axes;
}

/// The node of each rank. Collective.
std::shared_ptr<Words> nodes_of(const Group& group, const std::vector<Axis>& axes) {
  std::shared_ptr<Words> nodes;
  agree(group, "Mesh", [&](Terms& terms) {
    nodes = std::make_shared<Words>(group.size());
    terms.add("axes", describe(axes));
  });
  (*nodes)[group.rank()] = state_of(group).node;
  group_reduce(group, nodes, group.size(), Combine::maximum);
  return nodes;
}

/// Where the ranks of a group lie in the meshes that their rows and columns form.
class ListedPlaces {
 public:
  /// Checks this rank's lists, and notes its own place.
  ListedPlaces(const Group& group, const std::vector<AxisRanks>& lines)
      : group_(group), lines_(lines), words_(std::make_shared<std::vector<std::uint64_t>>(group.size() * stride())) {
    double ranks = 1;
    for (const AxisRanks& line : lines) {
      ranks *= static_cast<double>(line.ranks.size());
      for (const int rank : line.ranks) check_between("a rank along an axis", rank, 0, group.size() - 1);
      if (std::ranges::count(line.ranks, group.rank()) != 1)
        fail(Status::invalid_argument, "the ranks along \"", line.name, "\" must have this rank among them, once");
      word(group.rank(), axes.size()) = line.ranks.front();
      axes.push_back({line.name, static_cast<int>(line.ranks.size())});
    }
    resolve_sizes(axes, static_cast<int>(std::min<double>(ranks, group.size())));
    for (const AxisRanks& line : lines) {
      std::uint64_t& position = word(group.rank(), lines.size());
      position = position * line.ranks.size() + (std::ranges::find(line.ranks, group.rank()) - line.ranks.begin());
    }
  }

  /// Learns the other ranks' places. Collective.
  void share() const { group_reduce(group_, words_, std::ssize(*words_), Combine::maximum); }
  /// Row-major in the rank's mesh.
  int position(int rank) const { return static_cast<int>(word(rank, lines_.size())); }
  /// The first rank of the rank's mesh.
  int origin(int rank) const {
    for (std::size_t axis = 0; axis < lines_.size(); ++axis) rank = static_cast<int>(word(rank, axis));
    return rank;
  }

  /// Refuses lists that are not the lines of one mesh.
  void check() const {
    const int own = position(group_.rank());
    int step = 1;
    for (const auto& line : std::views::reverse(lines_)) {
      const auto size = static_cast<int>(line.ranks.size());
      for (int i = 0; i < size; ++i) {
        const int rank = line.ranks[i];
        if (origin(rank) == origin(group_.rank()) && position(rank) == own + (i - own / step % size) * step) continue;
        fail(Status::invalid_argument, "the ranks form no mesh: rank ", rank, " is number ", i, " along \"", line.name,
             "\" here, and its own lists put it elsewhere");
      }
      step *= size;
    }
  }

  std::vector<Axis> axes;

 private:
  /// A rank has a word for the first rank along each axis, and one for its position.
  std::size_t stride() const { return lines_.size() + 1; }
  std::uint64_t& word(int rank, std::size_t index) const { return (*words_)[rank * stride() + index]; }

  const Group& group_;
  const std::vector<AxisRanks>& lines_;
  std::shared_ptr<std::vector<std::uint64_t>> words_;
};

}  // namespace

struct Mesh::State {
  Group all;
  std::vector<Axis> axes;
  std::vector<Group> axis_groups;

  std::size_t find(std::string_view name) const {
    const auto axis = std::ranges::find(axes, name, &Axis::name);
    if (axis == axes.end())
      fail(Status::invalid_argument, "the mesh has no axis \"", name, "\"; it is ", describe(axes));
    return axis - axes.begin();
  }

  std::vector<Axis> select(const std::vector<std::string>& names) const {
    std::vector<Axis> chosen;
    for (const std::string& name : names) {
      if (std::ranges::count(names, name) > 1)
        fail(Status::invalid_argument, "the axis \"", name, "\" is named twice; name each once");
      chosen.push_back(axes[find(name)]);
    }
    return chosen;
  }

  int stride(std::size_t axis) const {
    int ranks = 1;
    for (std::size_t later = axis + 1; later < axes.size(); ++later) ranks *= axes[later].size;
    return ranks;
  }

  int coordinate(std::size_t axis, int rank) const { return rank / stride(axis) % axes[axis].size; }

  Group split(std::span<const Axis> chosen) const {
    int first_rank = all.rank();
    int position = 0;
    for (const Axis& axis : chosen) {
      const std::size_t index = find(axis.name);
      first_rank -= coordinate(index, all.rank()) * stride(index);
      position = position * axis.size + coordinate(index, all.rank());
    }
    return all.split(first_rank, position);
  }

  std::vector<Axis> agree_on(const char* call, const std::vector<std::string>& names) const {
    std::vector<Axis> chosen;
    agree(all, call, [&](Terms& terms) {
      chosen = select(names);
      terms.add("axes", describe(chosen));
    });
    return chosen;
  }
};

Mesh::Mesh(const Group& group, const std::vector<Axis>& axes) {
  const bool is_open = axes.size() == 2 && axes[0].name == "h" && axes[1].name == "w" &&
                       std::ranges::count(axes, Axis::inferred, &Axis::size) == 2;
  const std::shared_ptr<Words> nodes = is_open ? nodes_of(group, axes) : nullptr;
  std::shared_ptr<State> state;
  agree(group, "Mesh", [&](Terms& terms) {
    std::vector<Axis> sized = axes;
    if (is_open) sized[1].size = choose_mesh_width(*nodes);
    state = std::make_shared<State>(State{group, resolve_sizes(sized, group.size()), {}});
    state->axis_groups.reserve(axes.size());
    terms.add("axes", describe(state->axes));
  });
  for (const Axis& axis : state->axes) state->axis_groups.push_back(state->split({&axis, 1}));
  state_ = state;
}

Mesh Mesh::from_ranks(const Group& group, const std::vector<AxisRanks>& axes) {
  const char* call = "Mesh::from_ranks";
  std::optional<ListedPlaces> places;
  agree(group, call, [&](Terms& terms) { terms.add("axes", describe(places.emplace(group, axes).axes)); });
  places->share();
  agree(group, call, [&](Terms&) { places->check(); });
  const Group part = group.split(places->origin(group.rank()), places->position(group.rank()));
  std::optional<Mesh> made;
  // What fails in one part must fail in the others too.
  agree(group, call, [&](Terms&) { made.emplace(part, places->axes); });
  return *made;
}

const std::vector<Axis>& Mesh::axes() const noexcept { return state_->axes; }
int Mesh::size(std::string_view axis) const { return state_->axes[state_->find(axis)].size; }
int Mesh::coordinate(std::string_view axis) const { return state_->coordinate(state_->find(axis), group().rank()); }

std::vector<int> Mesh::coordinates(int rank) const {
  check_between("rank", rank, 0, group().size() - 1);
  std::vector<int> position(axes().size());
  for (std::size_t axis = 0; axis < position.size(); ++axis) position[axis] = state_->coordinate(axis, rank);
  return position;
}

bool Mesh::is_first(const std::vector<std::string>& axes) const {
  return std::ranges::all_of(state_->select(axes), [this](const Axis& axis) { return coordinate(axis.name) == 0; });
}

const Group& Mesh::group() const noexcept { return state_->all; }
const Group& Mesh::group(std::string_view axis) const { return state_->axis_groups[state_->find(axis)]; }

Group Mesh::joint_group(const std::vector<std::string>& axes) const {
  return state_->split(state_->agree_on("joint_group", axes));
}

Mesh Mesh::submesh(const std::vector<std::string>& axes) const {
  const std::vector<Axis> chosen = state_->agree_on("submesh", axes);
  const Group part = state_->split(chosen);
  std::optional<Mesh> made;
  // What fails in one part must fail in the others too.
  agree(group(), "submesh", [&](Terms&) { made.emplace(part, chosen); });
  return *made;
}

}  // namespace tesseral
