#include "module.hpp"

namespace tesseral::python {
namespace {

/// Pairs of a peer and a memoryview.
nb::list list_of(std::span<const HostMessage> messages) {
  nb::list pairs;
  for (const HostMessage& message : messages) {
    const nb::object memory =
        nb::steal(PyMemoryView_FromMemory(static_cast<char*>(message.data), message.bytes, PyBUF_WRITE));
    if (!memory.is_valid()) throw nb::python_error();
    pairs.append(nb::make_tuple(message.peer, memory));
  }
  return pairs;
}

class PythonCommunicator final : public HostCommunicator {
 public:
  explicit PythonCommunicator(const nb::object& link)
      : rank_(nb::cast<int>(link.attr("rank"))), size_(nb::cast<int>(link.attr("size"))), link_(link) {}
  PythonCommunicator(const PythonCommunicator&) = delete;
  PythonCommunicator& operator=(const PythonCommunicator&) = delete;
  ~PythonCommunicator() override {
    const BackInPython python;
    link_.reset();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Index start(int tag, std::span<const HostMessage> sends, std::span<const HostMessage> receives) override {
    const BackInPython python;
    return nb::cast<Index>(python.call(link_, "start", nb::make_tuple(tag, list_of(sends), list_of(receives))));
  }

  bool test(Index ticket, double patience) override {
    // Gloo moves messages on a thread of its own, so a stage need not stop to take the GIL.
    if (patience == 0) return false;
    const BackInPython python;
    return nb::cast<bool>(python.call(link_, "test", nb::make_tuple(ticket, patience)));
  }

 private:
  int rank_;
  int size_;
  nb::object link_;
};

}  // namespace

std::shared_ptr<HostCommunicator> host_communicator(const nb::object& link) {
  return std::make_shared<PythonCommunicator>(link);
}

}  // namespace tesseral::python
