#include <limits>

#include "field_arrays.hpp"
#include "routines.hpp"
#include "tesseral/collectives.hpp"
#include "tesseral/detail/dispatch.hpp"
#include "tesseral/detail/stand_in.hpp"

namespace tesseral::ectrans {
namespace {

/// Some fields of an array that is [reals, fields], in rows.
View in_rows(const View& spectra, Index first, Index count) { return spectra.slice(1, first, count).transposed(0, 1); }

View view_of(std::vector<double>& values) { return {values.data(), {std::ssize(values)}}; }

template <class T>
void widen_range(const View& points, double& least, double& greatest) {
  for (Index block = 0; block < points.shape()[0]; ++block) {
    const T* point = points.data<T>() + block * points.strides()[0];
    for (Index i = 0; i < points.shape()[1]; ++i, point += points.strides()[1]) {
      least = std::min<double>(least, *point);
      greatest = std::max<double>(greatest, *point);
    }
  }
}

/// Each field's least value on this rank, and then each field's greatest.
std::vector<double> own_extremes(Arguments& arguments, const View& values, Index points) {
  const Index fields = values.shape()[1];
  if (arguments.logical("LDAVE_ONLY")) {
    std::vector<double> given = arguments.reals("PMIN", fields);
    std::ranges::copy(arguments.reals("PMAX", fields), std::back_inserter(given));
    return given;
  }
  std::vector<double> extremes(fields, std::numeric_limits<double>::infinity());
  extremes.resize(2 * fields, -std::numeric_limits<double>::infinity());
  const Index length = values.shape()[2];
  const auto widen = by_precision(values.dtype(), widen_range<float>, widen_range<double>);
  for (Index field = 0; points > 0 && field < fields; ++field) {
    const View blocked = values.select(1, field);
    widen(blocked.slice(0, 0, points / length), extremes[field], extremes[fields + field]);
    widen(blocked.slice(0, blocked.shape()[0] - 1, 1).slice(1, 0, points % length), extremes[field],
          extremes[fields + field]);
  }
  return extremes;
}

}  // namespace

void specnorm(Arguments& arguments) {
  Resolution& resolution = resolution_of(arguments);
  const Machine& machine = resolution.machine();
  const std::optional<Array> given = arguments.array("PSPEC");
  const std::vector<int> owners = level_owners(arguments, machine, "KVSET", given ? given->view.shape()[1] : 0);
  const Index degrees = resolution.truncation() + 1;
  const std::vector<double> weights =
      arguments.has("PMET") ? arguments.reals("PMET", degrees) : std::vector(degrees, 1.0);
  Resolution::Spectra& spectra = resolution.spectra(arguments.precision(), resolution.truncation());
  const Index reals = 2 * spectra.layout.block().count[0];
  std::vector<Index> counts(machine.level_sets());
  for (const int owner : owners) ++counts[owner];
  const Index own_fields = counts[machine.level_set()];
  const View own =
      own_fields > 0 ? arguments.required_array("PSPEC").first(0, reals).first(1, own_fields).view : View();
  FieldRows rows(own_fields, reals, arguments.precision());
  std::vector<double> own_norms(own_fields);
  // All level sets make the same calls, so some may have no fields left.
  for (Index next = 0; next < std::ranges::max(counts); next += FieldRows::capacity) {
    const Index first = std::min(next, own_fields);
    const Index count = std::min(FieldRows::capacity, own_fields - first);
    if (count > 0) copy(in_rows(own, first, count), rows.reals(count));
    spectra.operators.weighted_norm(weights, rows.complex(count), view_of(own_norms).slice(0, first, count));
  }
  std::vector<double> norms(owners.size());
  for (std::size_t field = 0, next = 0; field < owners.size(); ++field) {
    if (owners[field] == machine.level_set()) norms[field] = own_norms[next++];
  }
  all_reduce(machine.mesh.group("w"), view_of(norms), view_of(norms));
  arguments.accept({"PNORM"});
  if (arguments.integer("KMASTER", 1, 1, machine.ranks()) != machine.rank() + 1) return;
  arguments.required_array("PNORM");
  arguments.answer("PNORM", norms);
}

void gpnorm_trans(Arguments& arguments) {
  Resolution& resolution = resolution_of(arguments);
  const Group& group = resolution.machine().mesh.group();
  const Index fields = arguments.integer("KFIELDS", 0, 0, INT_MAX);
  const View values = Blocks(arguments, resolution).of(arguments.required_array("PGP")).first(1, fields).view;
  ModelSHT& transform = resolution.mean_transform(values.dtype());
  Tensor coefficients = transform.make_coefficients({fields});
  transform.analysis({Scalars{.coefficients = coefficients, .values = values, .blocked = true}});
  std::vector<double> means(fields);
  for (Index field = 0; field < coefficients.shape().elements(); ++field) {
    means[field] = with_precision(
        values.dtype(), [&]<class T>(T) -> double { return coefficients.data<std::complex<T>>()[field].real(); });
  }
  all_reduce(group, view_of(means), view_of(means));
  std::vector<double> own = own_extremes(arguments, values, resolution.own_points());
  std::vector<double> all(own.size() * group.size());
  all_gather(group, view_of(own), view_of(all), {0, Partition(Split::balanced, std::ssize(all), group.size())});
  std::vector<double> least(own.begin(), own.begin() + fields);
  std::vector<double> greatest(own.begin() + fields, own.end());
  for (Index at = 0; at < std::ssize(all); at += 2 * fields) {
    for (Index field = 0; field < fields; ++field) {
      least[field] = std::min(least[field], all[at + field]);
      greatest[field] = std::max(greatest[field], all[at + fields + field]);
    }
  }
  arguments.answer("PAVE", means);
  arguments.answer("PMIN", least);
  arguments.answer("PMAX", greatest);
}

void vordiv_to_uv(Arguments& arguments) {
  // It is the one routine that needs no set-up.
  const Machine serial{Mesh(Group::self(), {{"h", 1}, {"w", 1}}), {}, default_radius};
  const Machine& machine = find_machine() != nullptr ? *find_machine() : serial;
  const Spectrum spectrum = spectrum_of(arguments.integer("KSMAX", 0, 0, Spectrum::max_truncation));
  const Layout layout = Layout::packed(spectrum, machine.wave_sets(), machine.wave_set());
  const Index reals = 2 * layout.block().count[0];
  Index fields = arguments.required_array("PSPVOR").view.shape()[1];
  if (const auto owners = arguments.indices("KVSETUV", machine.level_sets()))
    fields = std::ranges::count(*owners, machine.level_set());
  std::vector<View> arrays;
  std::vector<FieldRows> rows;
  for (const char* name : {"PSPVOR", "PSPDIV", "PSPU", "PSPV"}) {
    arrays.push_back(arguments.required_array(name).first(0, reals).first(1, fields).view);
    rows.emplace_back(fields, reals, arguments.precision());
  }
  for (Index first = 0; first < fields; first += FieldRows::capacity) {
    const Index count = std::min(FieldRows::capacity, fields - first);
    for (const int input : {0, 1}) copy(in_rows(arrays[input], first, count), rows[input].reals(count));
    detail::cosine_winds(spectrum, layout, machine.radius, rows[0].complex(count), rows[1].complex(count),
                         rows[2].complex(count), rows[3].complex(count));
    for (const int output : {2, 3}) copy(rows[output].reals(count), in_rows(arrays[output], first, count));
  }
}

}  // namespace tesseral::ectrans
