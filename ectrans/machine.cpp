#include "machine.hpp"

#include "arguments.hpp"
#include "fiat_calls.hpp"
#include "tesseral/detail/bindings.hpp"

namespace tesseral::ectrans {
namespace {

int find_communicator(int ranks) {
  int communicator = 0;
  int started = 0;
  tesseral_fiat_world(&communicator, &started);
  if (ranks > 1 && started == 0) stop("KPRGPNS x KPRGPEW is ", ranks, ", and MPL_INIT has not been called");
  return communicator;
}

Mesh open_mesh(int communicator, int wave_sets, int level_sets, Device device) {
  // ecTrans waits for a late rank as long as it takes, and a model may let one write its output meanwhile.
  const GroupOptions options{.device = device, .timeout = 24 * 3600};
  // As ecTrans does.
  detail::share_openmp_threads();
  const int ranks = wave_sets * level_sets;
  const Group group = ranks > 1 ? detail::from_mpi_handle(communicator, options) : Group::self(options);
  if (group.size() != ranks) stop("KPRGPNS x KPRGPEW is ", ranks, ", and there are ", group.size(), " ranks");
  return {group, {{"h", wave_sets}, {"w", level_sets}}};
}

}  // namespace

Machine::Machine(int wave_sets, int level_sets, Regions regions, double radius)
    : communicator_(find_communicator(wave_sets * level_sets)),
      mesh_(open_mesh(communicator_, wave_sets, level_sets, Device::cpu())),
      regions_(std::move(regions)),
      radius_(radius) {}

Machine::Gpus& Machine::gpus() const {
  std::optional<Gpus>& opened = *gpus_;
  if (opened) return *opened;
  const Mesh mesh = open_mesh(communicator_, wave_sets(), level_sets(), Device::cuda());
  return opened.emplace(Gpus{mesh, detail::HostBatches(mesh.group())});
}

const Group& Machine::own_gpu() const {
  if (const std::optional<Gpus>& opened = *gpus_) return opened->mesh.group();
  return alone_on_gpu_ ? *alone_on_gpu_ : alone_on_gpu_.emplace(Group::self({.device = Device::cuda()}));
}

}  // namespace tesseral::ectrans
