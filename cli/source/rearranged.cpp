#include "source/rearranged.hpp"

#include <cmath>

#include "arrays.hpp"

namespace tesseral::cli {
namespace {

class RearrangingReader : public ReaderOver {
 public:
  RearrangingReader(const FieldVariable& variable, Arrangement sources)
      : ReaderOver(variable.reader), stored_size_(variable.field_size), sources_(std::move(sources)) {}

  Index read(const Position& position, const View& fields) override {
    const Index count = fields.shape()[0];
    Index missing = 0;
    with_reals(fields, [&]<class T>(std::span<T> values) {
      std::vector<T> stored(count * stored_size_);
      const bool has_missing = inner().read(position, View(stored.data(), {count, stored_size_})) > 0;
      T* to = values.data();
      for (Index field = 0; field < count; ++field) {
        for (const Index source : *sources_) *to++ = stored[field * stored_size_ + source];
      }
      if (has_missing) missing = std::ranges::count_if(values, [](T value) { return std::isnan(value); });
    });
    return missing;
  }

 private:
  Index stored_size_;
  Arrangement sources_;
};

}  // namespace

void rearrange(FieldVariable& variable, std::shared_ptr<const Space> space, const Arrangement& sources) {
  variable.space = std::move(space);
  if (!sources) return;
  variable.reader = std::make_shared<RearrangingReader>(variable, sources);
  variable.field_size = std::ssize(*sources);
}

}  // namespace tesseral::cli
