#include "arguments.hpp"

#include <algorithm>

namespace tesseral::ectrans {
namespace {

Index extent_of(const CFI_cdesc_t& array, int dim) { return std::max<Index>(0, array.dim[dim].extent); }

void check_extent(std::string_view name, int fortran_dim, Index extent, Index needed) {
  if (extent < needed)
    stop(name, " is too small: its dimension ", fortran_dim, " has ", extent, " entries, and needs ", needed);
}

template <class T>
T& element(const CFI_cdesc_t& array, Index row = 0, Index column = 0) {
  const Index offset = (array.rank > 0 ? row * array.dim[0].sm : 0) + (array.rank > 1 ? column * array.dim[1].sm : 0);
  return *reinterpret_cast<T*>(static_cast<std::byte*>(array.base_addr) + offset);
}

bool is_single(const CFI_cdesc_t& array) { return array.elem_len == sizeof(float); }

double real_at(const CFI_cdesc_t& array, Index row = 0) {
  return is_single(array) ? element<float>(array, row) : element<double>(array, row);
}

}  // namespace

Array Array::part(int dim, Index begin, Index count) const {
  check_extent(name, dim < 0 ? -dim : view.ndim() - dim, view.shape()[dim], begin + count);
  return {name, view.slice(dim, begin, count)};
}

const CFI_cdesc_t* Arguments::find(std::string_view name) {
  const auto found = std::ranges::find(given_, name, &Argument::name);
  if (found == given_.end()) return nullptr;
  found->is_understood = true;
  return found->descriptor;
}

std::vector<std::string_view> Arguments::names() const {
  std::vector<std::string_view> found;
  for (const Argument& argument : given_) {
    if (argument.descriptor != nullptr) found.push_back(argument.name);
  }
  return found;
}

void Arguments::accept(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) find(name);
}

void Arguments::accept_all() {
  for (Argument& argument : given_) argument.is_understood = true;
}

void Arguments::refuse_others() const {
  for (const Argument& argument : given_) {
    if (argument.descriptor != nullptr && !argument.is_understood) stop(argument.name, " is not supported");
  }
}

std::optional<int> Arguments::integer(std::string_view name) {
  const CFI_cdesc_t* given = find(name);
  return given != nullptr ? std::optional(element<int>(*given)) : std::nullopt;
}

int Arguments::integer(std::string_view name, int fallback, Index low, Index high) {
  const int value = integer(name).value_or(fallback);
  if (value < low || value > high) stop(name, " is ", value, "; it must be from ", low, " to ", high);
  return value;
}

std::optional<double> Arguments::real(std::string_view name) {
  const CFI_cdesc_t* given = find(name);
  return given != nullptr ? std::optional(real_at(*given)) : std::nullopt;
}

std::optional<std::string> Arguments::text(std::string_view name) {
  const CFI_cdesc_t* given = find(name);
  if (given == nullptr) return std::nullopt;
  const std::string padded(static_cast<const char*>(given->base_addr), given->elem_len);
  return padded.substr(0, padded.find_last_not_of(' ') + 1);
}

Arguments::Procedure Arguments::procedure(std::string_view name) {
  const CFI_cdesc_t* given = find(name);
  return given != nullptr ? element<Procedure>(*given) : nullptr;
}

std::optional<std::vector<int>> Arguments::indices(std::string_view name, Index high, std::optional<Index> count) {
  const CFI_cdesc_t* given = find(name);
  if (given == nullptr) return std::nullopt;
  check_extent(name, 1, extent_of(*given, 0), count.value_or(0));
  std::vector<int> values(count.value_or(extent_of(*given, 0)));
  for (Index i = 0; i < std::ssize(values); ++i) {
    const int value = element<int>(*given, i);
    if (value < 1 || value > high) stop(name, "(", i + 1, ") is ", value, "; it must be from 1 to ", high);
    values[i] = value - 1;
  }
  return values;
}

std::optional<Array> Arguments::array(std::string_view name) {
  const CFI_cdesc_t* given = find(name);
  if (given == nullptr) return std::nullopt;
  Shape shape;
  Shape strides;
  for (int dim = given->rank; dim-- > 0;) {
    shape.push_back(extent_of(*given, dim));
    strides.push_back(given->dim[dim].sm / static_cast<Index>(given->elem_len));
  }
  return Array{name, View(given->base_addr, is_single(*given) ? DType::f32 : DType::f64, shape, strides)};
}

Array Arguments::required_array(std::string_view name) {
  if (!has(name)) stop(name, " is missing");
  return *array(name);
}

std::vector<double> Arguments::reals(std::string_view name, Index count) {
  required_array(name).first(0, count);
  std::vector<double> values(count);
  for (Index i = 0; i < count; ++i) values[i] = real_at(*find(name), i);
  return values;
}

void Arguments::answer(std::string_view name, Index value) {
  if (const CFI_cdesc_t* wanted = find(name)) element<int>(*wanted) = static_cast<int>(value);
}

void Arguments::answer(std::string_view name, const std::vector<Index>& values, Index columns) {
  const CFI_cdesc_t* wanted = find(name);
  if (wanted == nullptr) return;
  const Index rows = std::ssize(values) / columns;
  if (wanted->rank > 0) check_extent(name, 1, extent_of(*wanted, 0), rows);
  if (wanted->rank == 2) check_extent(name, 2, extent_of(*wanted, 1), columns);
  for (Index i = 0; i < std::ssize(values); ++i)
    element<int>(*wanted, i % rows, i / rows) = static_cast<int>(values[i]);
}

void Arguments::answer(std::string_view name, const std::vector<double>& values) {
  const CFI_cdesc_t* wanted = find(name);
  if (wanted == nullptr) return;
  check_extent(name, 1, extent_of(*wanted, 0), std::ssize(values));
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (is_single(*wanted)) {
      element<float>(*wanted, i) = static_cast<float>(values[i]);
    } else {
      element<double>(*wanted, i) = values[i];
    }
  }
}

}  // namespace tesseral::ectrans
