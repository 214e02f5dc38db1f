#include "grib/field_decoder.hpp"

#include <cmath>

namespace tesseral::cli {

template <class T>
Index FieldDecoder::decode(const IndexEntry& entry, const Space& space, std::span<T> values) {
  const GridForm& form = *entry.form;
  scanned_.resize(form.geometry.size());
  Index missing = 0;
  files_->visit(entry.location, [&](Message& message) { missing = message.decode(scanned_); });
  if (form.space.get() == &space) {
    form.geometry.arrange<T>(scanned_, values);
    return missing;
  }
  std::vector<T> own(scanned_.size());
  form.geometry.arrange<T>(scanned_, own);
  std::vector<Index>& sources = sources_[{form.space.get(), &space}];
  if (sources.empty()) sources = space.stored_grid().sources_in(form.space->stored_grid());
  std::ranges::transform(sources, values.begin(), [&](Index source) { return own[source]; });
  return missing == 0 ? 0 : std::ranges::count_if(values, [](T value) { return std::isnan(value); });
}

template Index FieldDecoder::decode(const IndexEntry&, const Space&, std::span<float>);
template Index FieldDecoder::decode(const IndexEntry&, const Space&, std::span<double>);

}  // namespace tesseral::cli
