#pragma once

#include <map>

#include "support/transforms.hpp"

namespace test {

/// One field set of a ModelSHT's call, apart from its arrays.
struct SetShape {
  bool winds = false;
  ts::Shape leading;
  bool derivatives = false;
  std::array<bool, 2> spectra_on_grid{};
  std::vector<int> owners{};

  /// The members of ts::Scalars or ts::Winds that the operation uses.
  std::vector<std::string> spectra() const;
  std::vector<std::string> grid_arrays(Op op) const;
  std::vector<std::string> inputs(Op op) const { return to_grid(op) ? spectra() : grid_arrays(op); }
  std::vector<std::string> outputs(Op op) const { return to_grid(op) ? grid_arrays(op) : spectra(); }
};

/// Whole fields on the host, by the name of the member.
using SetFields = std::map<std::string, ts::Tensor>;

ts::FieldSet make_set(const SetShape& shape, const std::map<std::string, ts::View>& arrays, bool blocked = false);
void run(ts::ModelSHT& sht, Op op, const std::vector<ts::FieldSet>& sets, const ts::Execution& execution = {});
/// Each set's inputs, which are noise, and its outputs from a transform on one rank.
std::vector<SetFields> whole_step(ts::ModelSHT& alone, Op op, std::vector<SetShape> shapes, std::uint64_t seed = 1);

}  // namespace test
