#include "transform/chunk_arrays.hpp"

#include <utility>

#include "backend/field_array.hpp"

namespace tesseral {
namespace {

/// The first series in the buffers of each array of one part of a chunk. The part's other fields follow it.
struct PartColumns {
  std::array<Index, 2> values{};
  std::array<Index, 2> spectra_on_grid{};
  std::array<Index, 2> eastward{};
  Index northward = 0;
};

/// Calls `visit(part, set, columns)` for each part. This is the one place that orders a chunk's series.
template <class Visit>
void for_each_part(std::span<const SetArguments> sets, const Chunk& chunk, const Visit& visit) {
  Index scalar = 0;
  Index u = chunk.series.scalars;
  Index northward = u + 2 * chunk.series.wind_pairs;
  Index eastward = chunk.series.summed();
  for (const ChunkPart& part : chunk.parts) {
    const SetArguments& set = sets[part.set];
    const auto take = [&](Index& next) { return std::exchange(next, next + part.fields.size()); };
    PartColumns columns;
    columns.values[0] = take(set.kind == SetArguments::Kind::scalars ? scalar : u);
    columns.values[1] = columns.values[0] + chunk.series.wind_pairs;
    for (int i = 0; i < 2; ++i) {
      if (set.spectra_on_grid[i]) columns.spectra_on_grid[i] = take(scalar);
      if (set.eastward[i]) columns.eastward[i] = take(eastward);
    }
    if (set.northward) columns.northward = take(northward);
    visit(part, set, columns);
  }
}

/// The stages write only the side that the call's checks found writable.
std::byte* first_byte(const CallArray& array) { return static_cast<std::byte*>(const_cast<void*>(array.view->data())); }

/// Where the first field of an array lies, and how to step to the others, in bytes.
template <class Series>
struct FieldPlaces {
  Series operator()(Index field) const {
    Series series = first;
    if (series.data != nullptr) series.data += fields(field);
    return series;
  }
  /// Adds leading dimensions, slower than those that it has.
  void add_dims(const ConstView& view, Range dims) {
    for (auto dim = static_cast<int>(dims.end) - 1; dim >= dims.begin; --dim)
      fields.add_slower(view.shape()[dim], view.strides()[dim] * size_of(view.dtype()));
  }

  Series first;
  Indexer fields{};
};

FieldPlaces<GridSeries> grid_places(const CallArray& array, bool blocked, const Block& block) {
  const ConstView& view = *array.view;
  const int dims = block.count.size();
  GridSeries first{first_byte(array), block.count[-1], dims == 2 ? view.strides()[-2] : 0, view.strides()[-1]};
  if (blocked) first = {first.data, view.shape()[-1], view.strides()[0], first.point_stride};
  // Rows without gaps are one row.
  if (first.row_length == 0 || first.row_stride == first.row_length * first.point_stride)
    first.row_length = std::max<Index>(1, block.count.elements());
  FieldPlaces<GridSeries> places{first};
  places.add_dims(view, blocked ? Range{1, view.ndim() - 1} : Range{0, view.ndim() - dims});
  return places;
}

FieldPlaces<CoefficientSeries> coefficient_places(const CallArray& array, int dims) {
  SpectraStrides strides(*array.view, dims);
  for (Index& stride : strides.fields.strides) stride *= size_of(real_of(array.view->dtype()));
  return {{first_byte(array), strides.row, strides.column, strides.imaginary}, strides.fields};
}

}  // namespace

void for_each_summed_run(std::span<const SetArguments> sets, const Chunk& chunk,
                         const std::function<void(const SeriesRun&)>& visit) {
  for_each_part(sets, chunk, [&](const ChunkPart& part, const SetArguments& set, const PartColumns& columns) {
    const auto offer = [&](bool exists, SeriesKind kind, Index first) {
      if (exists) visit({kind, part.set, part.fields, first});
    };
    const bool has_winds = set.kind != SetArguments::Kind::scalars;
    offer(set.spectra_on_grid[0].has_value(), SeriesKind::grid_vorticity, columns.spectra_on_grid[0]);
    offer(set.spectra_on_grid[1].has_value(), SeriesKind::grid_divergence, columns.spectra_on_grid[1]);
    offer(true, has_winds ? SeriesKind::u : SeriesKind::scalar, columns.values[0]);
    offer(has_winds, SeriesKind::v, columns.values[1]);
    offer(set.northward.has_value(), SeriesKind::northward, columns.northward);
  });
}

std::array<GridFields, 2> ChunkArrays::on_grid(std::span<const SetArguments> sets, const Chunk& chunk, int team) {
  for_each_part(sets, chunk, [&](const ChunkPart& part, const SetArguments& set, const PartColumns& columns) {
    const auto place = [&](const std::optional<CallArray>& array, Index column) {
      if (!array) return;
      const FieldPlaces<GridSeries> places = grid_places(*array, set.blocked, grid_block_);
      for (Index field = part.fields.begin; field < part.fields.end; ++field)
        grid_[column++] = places(cutter_.field_of(part.set, team, field));
    };
    for (int i = 0; i < 2; ++i) {
      place(set.values[i], columns.values[i]);
      place(set.spectra_on_grid[i], columns.spectra_on_grid[i]);
      place(set.eastward[i], columns.eastward[i]);
    }
    place(set.northward, columns.northward);
  });
  const Index summed = chunk.series.summed();
  const std::span<const GridSeries> all = std::span(grid_).first(chunk.series.on_grid());
  return {{{all.first(summed), 0, std::ssize(all)}, {all.subspan(summed), summed, std::ssize(all)}}};
}

std::span<const EastwardSource> ChunkArrays::eastward_sources(std::span<const SetArguments> sets, const Chunk& chunk) {
  for_each_part(sets, chunk, [&](const ChunkPart& part, const SetArguments& set, const PartColumns& columns) {
    for (int i = 0; i < 2; ++i) {
      for (Index field = 0; set.eastward[i] && field < part.fields.size(); ++field) {
        sources_[columns.eastward[i] - chunk.series.summed() + field] = {static_cast<int>(columns.values[i] + field),
                                                                         static_cast<int>(columns.northward + field)};
      }
    }
  });
  return std::span(sources_).first(chunk.series.eastward);
}

std::span<const CoefficientSeries> ChunkArrays::coefficients(std::span<const SetArguments> sets, const Chunk& chunk,
                                                             Direction direction) {
  std::fill_n(coefficients_.begin(), chunk.series.summed(), CoefficientSeries());
  for_each_part(sets, chunk, [&](const ChunkPart& part, const SetArguments& set, const PartColumns& columns) {
    for (int i = 0; i < 2; ++i) {
      if (!set.spectra[i]) continue;
      const FieldPlaces<CoefficientSeries> places = coefficient_places(*set.spectra[i], coefficient_dims_);
      const bool has_twin = set.northward || set.spectra_on_grid[i];
      const Index first_twin = set.northward ? columns.northward : columns.spectra_on_grid[i];
      for (Index field = 0; field < part.fields.size(); ++field) {
        CoefficientSeries& series = coefficients_[columns.values[i] + field];
        series = places(part.fields.begin + field);
        if (has_twin && direction == Direction::to_grid) coefficients_[first_twin + field] = series;
        if (has_twin && direction == Direction::to_coefficients) series.twin = first_twin + field;
        series.accumulates = set.accumulates && direction == Direction::to_coefficients;
      }
    }
  });
  return std::span(coefficients_).first(chunk.series.summed());
}

}  // namespace tesseral
