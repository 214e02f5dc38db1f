// Counts what a kernel moves. A warp's *request* is the lanes' nth accesses from one line.

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <map>
#include <unordered_set>

#include "block_state.hpp"
#include "controls.hpp"

namespace emulator {
namespace {

constexpr std::uintptr_t sector_bytes = 32;
constexpr int banks = 32;

struct LaneAccess {
  int lane;
  std::uintptr_t address;
};

struct Line {
  std::array<std::size_t, lanes> made{};
  std::vector<std::vector<LaneAccess>> requests;
};

struct Traffic {
  std::string wanted;
  std::vector<KernelCounts> kernels;
  std::map<std::tuple<int, Access, int>, Line> lines;  ///< By site, kind and bytes.
  std::unordered_set<std::uintptr_t> loaded_by_block;
  std::unordered_set<std::uintptr_t> looked_up;
};

Traffic* traffic = nullptr;

void add_sectors(std::unordered_set<std::uintptr_t>& seen, std::uintptr_t address, int bytes, std::int64_t& total) {
  for (std::uintptr_t sector = address / sector_bytes; sector <= (address + bytes - 1) / sector_bytes; ++sector)
    total += seen.insert(sector).second ? sector_bytes : 0;
}

/// The banks serve 128 bytes at once: all lanes for words, and 16 or 8 lanes for wider accesses.
void add_wavefronts(const std::vector<LaneAccess>& request, int bytes, KernelCounts& counts) {
  const int phase_lanes = std::min(lanes, 4 * banks / bytes);
  for (int phase = 0; phase < lanes / phase_lanes; ++phase) {
    std::unordered_set<std::uintptr_t> words;
    std::array<int, banks> depths{};
    for (const LaneAccess& access : request) {
      for (int byte = 0; byte < bytes && access.lane / phase_lanes == phase; byte += 4) {
        const std::uintptr_t word = (access.address + byte) / 4;
        depths[word % banks] += words.insert(word).second ? 1 : 0;
      }
    }
    const int wavefronts = std::ranges::max(depths);
    counts.shared_wavefronts += wavefronts;
    counts.bank_conflicts += std::max(0, wavefronts - 1);
  }
}

}  // namespace

std::vector<KernelCounts> count_kernels(const std::function<void()>& work, const std::string& wanted) {
  Traffic counted;
  counted.wanted = wanted;
  traffic = &counted;
  work();
  traffic = nullptr;
  return counted.kernels;
}

bool start_traffic(const char* mangled_name) {
  if (traffic == nullptr) return true;
  const std::string name = boost::core::demangle(mangled_name);
  if (name.find(traffic->wanted) == std::string::npos) return false;
  traffic->kernels.push_back({name});
  traffic->looked_up.clear();
  return true;
}

void note_access(std::uintptr_t address, int bytes, Access access, int site) {
  if (traffic == nullptr || access == Access::unread) return;
  KernelCounts& counts = traffic->kernels.back();
  if (access == Access::look_up) return add_sectors(traffic->looked_up, address, bytes, counts.loaded_bytes);
  if (access == Access::load) return add_sectors(traffic->loaded_by_block, address, bytes, counts.loaded_bytes);
  Line& line = traffic->lines[{site, access, bytes}];
  const int lane = position.thread % lanes;
  if (line.made[lane] == line.requests.size()) line.requests.emplace_back();
  line.requests[line.made[lane]++].push_back({lane, address});
}

void note_matrix_instruction(double multiply_adds) {
  if (traffic != nullptr) traffic->kernels.back().multiply_adds += multiply_adds;
}

void end_warp_traffic() {
  if (traffic == nullptr) return;
  for (const auto& [key, line] : traffic->lines) {
    const auto [site, access, bytes] = key;
    for (const std::vector<LaneAccess>& request : line.requests) {
      if (access == Access::shared) {
        add_wavefronts(request, bytes, traffic->kernels.back());
        continue;
      }
      std::unordered_set<std::uintptr_t> sectors;
      for (const LaneAccess& one : request)
        add_sectors(sectors, one.address, bytes, traffic->kernels.back().stored_bytes);
    }
  }
  traffic->lines.clear();
}

void end_block_traffic() {
  if (traffic != nullptr) traffic->loaded_by_block.clear();
}

}  // namespace emulator
