// The spectral operators, with vectors along whichever index of the caller's array runs fastest.

HWY_BEFORE_NAMESPACE();
namespace tesseral::cpu::HWY_NAMESPACE {

using WordVector = Vector<std::uint64_t>;

/// Coefficients at equal distances, which count real numbers.
template <class T>
struct CoefficientLine {
  T* real;
  Index step;
  Index imaginary;
};

template <class T>
HWY_INLINE CoefficientLine<T> line_at(const Spectra<T>& array, Along along, Index field, Index row, Index column) {
  return {array.real_part(field, row, column), step_along(array.strides, along), array.strides.imaginary};
}

enum class Spacing { pairs, planes, any };

template <class T>
HWY_INLINE Spacing spacing_of(const Spectra<T>& array, Along along) {
  const Index step = step_along(array.strides, along);
  if (step == 1) return Spacing::planes;
  return step == 2 && array.strides.imaginary == 1 ? Spacing::pairs : Spacing::any;
}

template <class Body>
HWY_INLINE void with_spacing(Spacing spacing, const Body& body) {
  if (spacing == Spacing::pairs) return body(std::integral_constant<Spacing, Spacing::pairs>());
  if (spacing == Spacing::planes) return body(std::integral_constant<Spacing, Spacing::planes>());
  body(std::integral_constant<Spacing, Spacing::any>());
}

/// A vector of a line from `first` on, with zeros past `end`. Those before `zonal_end` have no imaginary part.
template <Spacing S, class T>
HWY_INLINE ComplexVector<double> load_line(const CoefficientLine<T>& line, Index first, Index end, Index zonal_end) {
  const Index count = end - first;
  ComplexVector<double> loaded;
  if constexpr (S == Spacing::pairs) {
    const Vector<double> low = load_widened(line.real + 2 * first, 2 * count);
    const Vector<double> high = load_widened(line.real + 2 * first + double_lanes, 2 * count - double_lanes);
    loaded = {hn::ConcatEven(Tag<double>(), high, low), hn::ConcatOdd(Tag<double>(), high, low)};
  } else if constexpr (S == Spacing::planes) {
    loaded = {load_widened(line.real + first, count), load_widened(line.real + line.imaginary + first, count)};
  } else {
    double parts[2][double_lanes] = {};
    for (Index i = 0; i < std::min(count, double_lanes); ++i) {
      parts[0][i] = line.real[(first + i) * line.step];
      parts[1][i] = line.real[(first + i) * line.step + line.imaginary];
    }
    loaded = {load(parts[0]), load(parts[1])};
  }
  if (HWY_UNLIKELY(first < zonal_end))
    loaded.im = hn::IfThenZeroElse(hn::FirstN(Tag<double>(), std::min(double_lanes, zonal_end - first)), loaded.im);
  return loaded;
}

/// One piece of the caller's arrays in a task of sum_degrees().
struct SummedLine {
  Index field;
  Index row;
  Index column;
  Index count;
  Index zonal_count;  ///< Its first entries, which have order 0.
  Index first_total;  ///< Along degrees or fields, the task's total that its first entry adds to.
  /// From it to a line that comes soon.
  Index rows_ahead;
  Index columns_ahead;
};

template <class Visit>
HWY_INLINE void for_each_line(const DegreeTable& table, const DegreeTask& task, const Visit& visit) {
  if (task.along == Along::degrees) {
    for (const OrderLine& line : std::span(table.host_lines, table.lines)) {
      const Range degrees = line.degrees.intersect(task.degrees);
      const Index skipped = degrees.begin - line.degrees.begin;
      if (degrees.empty()) continue;
      visit(SummedLine{task.fields.begin, line.row + (table.field_dims == 2 ? skipped : 0),
                       line.column + (table.field_dims == 2 ? 0 : skipped), degrees.size(),
                       line.is_zonal ? degrees.size() : 0, degrees.begin - task.degrees.begin, 0,
                       table.field_dims == 2 ? 2 : 2 * line.degrees.size()});
    }
    return;
  }
  const auto columns = static_cast<std::int32_t>(table.columns);
  const Range members{table.starts[task.degrees.begin], table.starts[task.degrees.begin + 1]};
  // A degree's entries in a rectangular block are one line.
  const Index together = task.along == Along::orders ? members.size() : 1;
  for (Index member = members.begin; member < members.end; member += together) {
    const std::int32_t entry = table.members[member];
    const Index zonal = table.labels[entry] % 2 == 0 ? task.fields.size() : 0;
    const std::int32_t row = table.rows > 1 ? entry / columns : 0;
    const bool is_row = task.along == Along::orders;
    visit(SummedLine{task.fields.begin, row, entry - row * columns, together * task.fields.size(), zonal, 0,
                     is_row ? 2 : 0, is_row ? 0 : table.members[std::min(member + 6, members.end - 1)] - entry});
  }
}

HWY_INLINE WordVector larger_bits(WordVector bits, Vector<double> values) {
  const hn::RebindToSigned<Tag<double>> tag;
  return hn::BitCast(Tag<std::uint64_t>(), hn::Max(hn::BitCast(tag, bits), hn::BitCast(tag, hn::Abs(values))));
}

/// Cuts a vector of terms to the two words of DegreeProducts, and adds them.
HWY_INLINE void add_words(Vector<double> terms, WordVector& high, WordVector& low) {
  const Tag<std::uint64_t> tag;
  const Vector<double> shift = splat(fixed_point::rounding_shift);
  const Vector<double> shifted = hn::Add(terms, shift);
  const Vector<double> rest = hn::MulAdd(hn::Sub(terms, hn::Sub(shifted, shift)), splat(DegreeProducts::word), shift);
  high = hn::Add(high, hn::Sub(hn::BitCast(tag, shifted), hn::BitCast(tag, shift)));
  low = hn::Add(low, hn::Sub(hn::BitCast(tag, rest), hn::BitCast(tag, shift)));
}

/// The totals of one task. Along orders it has one, whose parts lie in the lanes of a vector.
struct DegreeTotals {
  static constexpr Index capacity = DegreeTask::most_totals + double_lanes;

  std::uint64_t high[capacity];
  std::uint64_t low[capacity];
  double scales[2][capacity];
};

template <Spacing S, bool Adds, class T, bool IsCross>
HWY_INLINE void add_line(const DegreeProductsKernel<T, IsCross>& job, Along along, const SummedLine& line,
                         DegreeTotals& totals) {
  const CoefficientLine<T> first = line_at(job.inputs[0], along, job.first_field + line.field, line.row, line.column);
  const CoefficientLine<T> second =
      IsCross ? line_at(job.inputs[1], along, job.first_field + line.field, line.row, line.column) : first;
  // Lines are too short for the hardware to find its way along them.
  const auto fetch = [&](const CoefficientLine<T>& from, const SpectraStrides& strides, Index i) HWY_ATTR {
    const T* const ahead =
        from.real + line.rows_ahead * strides.row + line.columns_ahead * strides.column + i * from.step;
    if constexpr (S == Spacing::pairs) prefetch<Cache::first>(ahead, 2 * double_lanes);
    if constexpr (S == Spacing::planes) {
      prefetch<Cache::first>(ahead, 1);
      prefetch<Cache::first>(ahead + from.imaginary, 1);
    }
  };
  const auto add = [&](Index i, Index total, WordVector& high, WordVector& low) HWY_ATTR {
    fetch(first, job.inputs[0].strides, i);
    if (IsCross) fetch(second, job.inputs[1].strides, i);
    const ComplexVector<double> a = load_line<S>(first, i, line.count, line.zonal_count);
    if constexpr (Adds) {
      const ComplexVector<double> b = IsCross ? load_line<S>(second, i, line.count, line.zonal_count) : a;
      const Vector<double> of_a = load(totals.scales[0] + total);
      const Vector<double> of_b = IsCross ? load(totals.scales[1] + total) : of_a;
      Vector<double> weights = splat(2 * DegreeProducts::word);
      if (HWY_UNLIKELY(i < line.zonal_count)) {
        weights = hn::IfThenElse(hn::FirstN(Tag<double>(), std::min(double_lanes, line.zonal_count - i)),
                                 splat(DegreeProducts::word), weights);
      }
      add_words(hn::Mul(weights, hn::Add(hn::Mul(hn::Mul(a.re, of_a), hn::Mul(b.re, of_b)),
                                         hn::Mul(hn::Mul(a.im, of_a), hn::Mul(b.im, of_b)))),
                high, low);
    } else {
      high = larger_bits(larger_bits(high, a.re), a.im);
    }
  };
  WordVector high = zeros<std::uint64_t>();
  WordVector low = high;
  if (along == Along::orders) {
    for (Index i = 0; i < line.count; i += double_lanes) add(i, 0, high, low);
    store(high, totals.high);
    store(low, totals.low);
    return;
  }
  for (Index i = 0; i < line.count; i += double_lanes) {
    const Index total = line.first_total + i;
    high = load(totals.high + total);
    if (Adds) low = load(totals.low + total);
    add(i, total, high, low);
    store(high, totals.high + total);
    if (Adds) store(low, totals.low + total);
  }
}

template <class T, bool IsCross>
void sum_degrees(const DegreeProductsKernel<T, IsCross>& job, const DegreeTask& task) {
  const bool is_one_total = task.along == Along::orders;
  const Index count = task.degrees.size() * task.fields.size();
  const auto degree_of = [&](Index total) { return task.degrees.begin + (task.along == Along::degrees ? total : 0); };
  const auto field_of = [&](Index total) { return task.fields.begin + (task.along == Along::fields ? total : 0); };
  DegreeTotals totals;
  for (Index i = 0; i < count + double_lanes; i += double_lanes) {
    store(zeros<std::uint64_t>(), totals.high + std::min(i, count));
    store(zeros<std::uint64_t>(), totals.low + std::min(i, count));
  }
  for (int input = 0; job.sums != nullptr && input < (IsCross ? 2 : 1); ++input) {
    const auto scale_of = [&](Index total) {
      const Index at = input * job.to_other + field_of(total) * job.table.degrees + degree_of(total);
      return DegreeProducts::power_of_two(-DegreeProducts::exponent_of(job.largest[at]));
    };
    store(splat(scale_of(0)), totals.scales[input] + (is_one_total ? 0 : count));
    for (Index i = 0; i < count && !is_one_total; ++i) totals.scales[input][i] = scale_of(i);
  }
  const Spacing spacing = spacing_of(job.inputs[0], task.along);
  const bool are_alike = !IsCross || spacing == spacing_of(job.inputs[1], task.along);
  with_spacing(are_alike ? spacing : Spacing::any, [&](auto kind) HWY_ATTR {
    for_each_line(job.table, task, [&](const SummedLine& line) HWY_ATTR {
      if (IsCross || job.sums != nullptr) return add_line<kind(), true>(job, task.along, line, totals);
      add_line<kind(), IsCross>(job, task.along, line, totals);
    });
  });
  for (Index i = 0; i < count; ++i) {
    DegreeTotal total{totals.high[i], totals.low[i]};
    for (Index lane = 1; is_one_total && lane < double_lanes; ++lane)
      total = job.joined(total, {totals.high[lane], totals.low[lane]});
    job.keep(degree_of(i), field_of(i), total);
  }
}

/// An order's terms go to as many partial sums as a vector has lanes, in turn, whichever way the vectors run.
template <class T>
void sum_order(const OrderSquares& job, const Spectra<T>& input, Index order, const DegreeTask& task) {
  const OrderLine line = job.table.host_lines[order];
  const double* const weights = job.weights + line.degrees.begin;
  const Index first_field = job.fields.begin + task.fields.begin;
  const Index count = task.fields.size();
  const auto square = [](const ComplexVector<double>& a)
                          HWY_ATTR { return hn::MulAdd(a.re, a.re, hn::Mul(a.im, a.im)); };
  // [partial sum][field]
  const Index width = task.along == Along::fields ? round_up(count, double_lanes) : 1;
  alignas(cache_line) double partial[double_lanes * DegreeTask::most_fields];
  with_spacing(spacing_of(input, task.along), [&](auto kind) HWY_ATTR {
    CoefficientLine<T> numbers = line_at(input, task.along, first_field, 0, line.column);
    if (task.along == Along::degrees) {
      const Index degrees = line.degrees.size();
      Vector<double> sum = zeros<double>();
      for (Index i = 0; i < degrees; i += double_lanes) {
        sum = hn::MulAdd(load_widened(weights + i, degrees - i),
                         square(load_line<kind()>(numbers, i, degrees, line.is_zonal ? degrees : 0)), sum);
      }
      return store(sum, partial);
    }
    std::fill_n(partial, double_lanes * width, 0);
    const Index zonal = line.is_zonal ? count : 0;
    for (Index i = 0; i < line.degrees.size(); ++i, numbers.real += input.strides.column) {
      double* const sums = partial + i % double_lanes * width;
      const Vector<double> weight = splat(weights[i]);
      if (kind() == Spacing::planes && sizeof(T) == 8) {
        for (const Index part : {Index{0}, numbers.imaginary})
          prefetch<Cache::first>(numbers.real + part + 4 * input.strides.column, count);
      }
      const auto add = [&](Index field, const ComplexVector<double>& a)
                           HWY_ATTR { store(hn::MulAdd(weight, square(a), load(sums + field)), sums + field); };
      Index field = 0;
      for (; field + double_lanes <= count - zonal; field += double_lanes)
        add(field, load_line<kind()>(numbers, field, field + double_lanes, field));
      for (; field < count; field += double_lanes) add(field, load_line<kind()>(numbers, field, count, zonal));
    }
  });
  double* const sums = job.sums + order * job.fields.size() + task.fields.begin;
  std::copy_n(partial, count, sums);
  for (Index lane = 1; lane < double_lanes; ++lane) {
    for (Index field = 0; field < count; ++field) sums[field] += partial[lane * width + field];
  }
}

/// The compiler makes vectors of these loops, where it knows the steps. The input may be the output.
template <class T>
HWY_INLINE void scale_line(const CoefficientLine<T>& input, const CoefficientLine<T>& output, Index count,
                           Index zonal_count, const double* factors, bool has_one_factor) {
  const auto scale = [&](auto from_step, auto from_imaginary, auto to_step, auto to_imaginary) HWY_ATTR {
    const T* const from = input.real;
    T* const to = output.real;
    const auto run = [&](const auto& factor_of) HWY_ATTR {
#pragma GCC ivdep
      for (Index i = 0; i < count; ++i) {
        const T real = static_cast<T>(factor_of(i) * from[i * from_step]);
        const T imaginary = static_cast<T>(factor_of(i) * from[i * from_step + from_imaginary]);
        to[i * to_step] = real;
        to[i * to_step + to_imaginary] = imaginary;
      }
    };
    if (has_one_factor) return run([factor = *factors](Index) { return factor; });
    run([factors](Index i) { return factors[i]; });
  };
  constexpr std::integral_constant<Index, 1> one;
  constexpr std::integral_constant<Index, 2> two;
  if (input.step == 2 && output.step == 2 && input.imaginary == 1 && output.imaginary == 1) {
    scale(two, one, two, one);
  } else if (input.step == 1 && output.step == 1) {
    scale(one, input.imaginary, one, output.imaginary);
  } else {
    scale(input.step, input.imaginary, output.step, output.imaginary);
  }
  for (Index i = 0; i < zonal_count; ++i) output.real[i * output.step + output.imaginary] = 0;
}

template <class T>
HWY_INLINE void zero_line(const CoefficientLine<T>& line, Range entries) {
  if (line.step == 2 && line.imaginary == 1)
    return void(std::fill_n(line.real + 2 * entries.begin, 2 * entries.size(), 0));
  for (Index i = entries.begin; i < entries.end; ++i)
    line.real[i * line.step] = line.real[i * line.step + line.imaginary] = 0;
}

/// `lines` are rows along orders, the table's lines along degrees, and stored entries along fields.
template <class T>
void scale_lines(const ScaleDegreesKernel<T>& job, Along along, Range fields, Range lines) {
  const DegreeTable& table = job.table;
  for (Index index = lines.begin; index < lines.end; ++index) {
    // The line's first entry, how many are stored, and which of them hold coefficients.
    Index row = 0;
    Index column = 0;
    Index stored = 0;
    Range held;
    if (along == Along::fields) {
      row = table.rows > 1 ? index / table.columns : 0;
      column = index - row * table.columns;
      stored = fields.size();
      held.end = table.labels[index] < 0 ? 0 : stored;
    } else if (along == Along::orders) {
      row = index;
      stored = table.columns;
      const std::int32_t label = table.labels[row * table.columns];
      held.end = label < 0 ? 0 : table.starts[label / 2 + 1] - table.starts[label / 2];
    } else {
      const OrderLine& line = table.host_lines[index];
      column = line.column;
      stored = table.field_dims == 2 ? table.rows : line.degrees.size();
      held = {line.row, line.row + line.degrees.size()};
    }
    const CoefficientLine<T> output = line_at(job.output, along, fields.begin, row, column);
    zero_line(output, {0, held.begin});
    if (!held.empty()) {
      row += held.begin;
      const std::int32_t label = table.labels[row * table.columns + column];
      const Index zonal = along == Along::orders ? 1 : held.size();
      scale_line(line_at(job.input, along, fields.begin, row, column),
                 {output.real + held.begin * output.step, output.step, output.imaginary}, held.size(),
                 label % 2 == 0 ? zonal : 0, job.factors + label / 2, along != Along::degrees);
    }
    zero_line(output, {held.end, stored});
  }
}

}  // namespace tesseral::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
