#pragma once

#include "grib/message_index.hpp"

namespace tesseral::cli {

/// Turns messages into fields. It keeps its work arrays, so one thread at a time uses it.
class FieldDecoder {
 public:
  explicit FieldDecoder(std::shared_ptr<GribFiles> files) : files_(std::move(files)) {}

  GribFiles& files() const { return *files_; }
  /// In the order of `space`, which has the message's points. Missing values become NaN, and their number is returned.
  template <class T>
  Index decode(const IndexEntry& entry, const Space& space, std::span<T> values);

 private:
  std::shared_ptr<GribFiles> files_;
  std::vector<double> scanned_;
  std::map<std::array<const Space*, 2>, std::vector<Index>> sources_;
};

}  // namespace tesseral::cli
