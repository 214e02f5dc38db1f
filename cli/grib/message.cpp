#include "grib/message.hpp"

#include <eccodes.h>
#include <eccodes_config.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "grib/sections.hpp"
#include "options.hpp"

namespace tesseral::cli {
namespace {

std::string& latest_complaint() {
  thread_local std::string complaint;
  return complaint;
}

void check_eccodes(int status) {
  if (status != CODES_SUCCESS) throw InputError("ecCodes cannot decode it: " + eccodes_failure(status));
}

void check_setting(int status, const char* key) {
  if (status != CODES_SUCCESS)
    throw InputError(std::string("GRIB cannot hold the output's ") + key + ": " + eccodes_failure(status));
}

}  // namespace

std::string eccodes_name() {
  return formatted("ecCodes %ld.%ld", codes_get_api_version() / 10000, codes_get_api_version() / 100 % 100);
}

std::unique_lock<std::recursive_mutex> lock_eccodes() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex, std::defer_lock);
  if (GRIB_PTHREADS + GRIB_OMP_THREADS == 0) lock.lock();
  return lock;
}

void prepare_eccodes() {
  codes_context_set_logging_proc(codes_context_get_default(), [](const codes_context*, int level, const char* text) {
    if (level == CODES_LOG_ERROR || level == CODES_LOG_FATAL) latest_complaint() = trimmed(text);
  });
  // ecCodes carries on if this returns.
  codes_set_codes_assertion_failed_proc([](const char* text) {
    if (latest_complaint().find("allocat") != std::string::npos) throw std::bad_alloc();
    throw InputError("ecCodes cannot decode it: " + trimmed(text));
  });
}

std::string eccodes_failure(int status) {
  if (status == CODES_OUT_OF_MEMORY) throw std::bad_alloc();
  const std::string complaint = std::exchange(latest_complaint(), "");
  return codes_get_error_message(status) + (complaint.empty() ? "" : " (" + complaint + ")");
}

Message::Message(std::string bytes)
    : bytes_(std::move(bytes)),
      handle_(codes_handle_new_from_message(nullptr, bytes_.data(), bytes_.size()), codes_handle_delete) {
  if (bytes_.at(edition_byte) == 2) check_templates();
  if (!handle_) check_eccodes(CODES_INVALID_MESSAGE);
}

/// ecCodes passes over a template that it does not know, or takes the message for damaged.
void Message::check_templates() const {
  const auto lacks = [&](const char* key) { return !handle_ || codes_is_defined(handle_.get(), key) == 0; };
  if (!lacks("parameterNumber") && !lacks("values")) return;
  const bool is_unknown = std::exchange(latest_complaint(), "").find("template") != std::string::npos;
  if (!handle_ && !is_unknown) return;
  const FieldSections sections = split_message(bytes_).at(0);
  throw InputError(eccodes_name() +
                   formatted(" does not know one of its templates 3.%d, 4.%d and 5.%d", template_number(sections, 3),
                             template_number(sections, 4), template_number(sections, 5)) +
                   newer_eccodes_advice);
}

std::optional<std::string> Message::sample(const std::string& name) {
  prepare_eccodes();
  const std::unique_ptr<grib_handle, int (*)(grib_handle*)> handle(
      codes_grib_handle_new_from_samples(nullptr, name.c_str()), codes_handle_delete);
  const void* start = nullptr;
  std::size_t size = 0;
  latest_complaint().clear();
  if (!handle || codes_get_message(handle.get(), &start, &size) != CODES_SUCCESS) return std::nullopt;
  return std::string(static_cast<const char*>(start), size);
}

std::string_view Message::bytes() const {
  const void* start = nullptr;
  std::size_t size = 0;
  check_eccodes(codes_get_message(handle_.get(), &start, &size));
  return {static_cast<const char*>(start), size};
}

std::string Message::timeless_product() const {
  const FieldSections sections = split_message(bytes_).at(0);
  std::string head = bytes_.substr(0, sections[5].data() - bytes_.data());
  for (const auto& [key, length] :
       {std::pair{"totalLength", 8}, {"year", 7}, {"forecastTime", 4}, {"yearOfEndOfOverallTimeInterval", 7}}) {
    std::size_t offset = 0;
    if (grib_get_offset(handle_.get(), key, &offset) == CODES_SUCCESS && offset > 0 && offset + length <= head.size())
      head.replace(offset, length, length, '\0');
  }
  return head;
}

std::vector<std::string> Message::keys_of_section(int number) const {
  const Index start = integer(formatted("offsetSection%d", number).c_str()).value_or(0);
  const Index end = start + integer(formatted("section%dLength", number).c_str()).value_or(0);
  const std::unique_ptr<codes_keys_iterator, int (*)(codes_keys_iterator*)> keys(
      codes_keys_iterator_new(handle_.get(), CODES_KEYS_ITERATOR_SKIP_COMPUTED | CODES_KEYS_ITERATOR_SKIP_DUPLICATES,
                              nullptr),
      codes_keys_iterator_delete);
  std::vector<std::string> names;
  while (keys && codes_keys_iterator_next(keys.get()) != 0) {
    const char* name = codes_keys_iterator_get_name(keys.get());
    std::size_t offset = 0;
    if (grib_get_offset(handle_.get(), name, &offset) == CODES_SUCCESS && std::cmp_greater_equal(offset, start) &&
        std::cmp_less(offset, end))
      names.emplace_back(name);
  }
  return names;
}

void Message::set_integer(const char* key, Index value) {
  check_setting(codes_set_long(handle_.get(), key, value), key);
}

void Message::set_real(const char* key, double value) {
  check_setting(codes_set_double(handle_.get(), key, value), key);
}

void Message::set_integers(const char* key, std::span<const Index> values) {
  check_setting(codes_set_long_array(handle_.get(), key, values.data(), values.size()), key);
}

void Message::set_reals(const char* key, std::span<const double> values) {
  check_setting(codes_set_double_array(handle_.get(), key, values.data(), values.size()), key);
}

bool Message::has(const char* key) const {
  int status = 0;
  return codes_is_defined(handle_.get(), key) != 0 && codes_is_missing(handle_.get(), key, &status) == 0;
}

std::string Message::text(const char* key) const {
  std::array<char, 1024> letters{};
  std::size_t length = letters.size() - 1;
  return codes_get_string(handle_.get(), key, letters.data(), &length) == CODES_SUCCESS ? letters.data() : "";
}

std::optional<Index> Message::integer(const char* key) const {
  long value = 0;
  if (!has(key) || codes_get_long(handle_.get(), key, &value) != CODES_SUCCESS) return std::nullopt;
  return value;
}

std::optional<double> Message::real(const char* key) const {
  double value = 0;
  if (!has(key) || codes_get_double(handle_.get(), key, &value) != CODES_SUCCESS || !std::isfinite(value))
    return std::nullopt;
  return value;
}

Index Message::count(const char* key) const {
  std::size_t size = 0;
  return codes_get_size(handle_.get(), key, &size) == CODES_SUCCESS ? static_cast<Index>(size) : 0;
}

std::vector<double> Message::reals(const char* key) const {
  // That is as long as a list of levels or of rings can be.
  if (count(key) > Index{1} << 16) throw InputError(std::string("its list ") + key + " is past the limit");
  std::vector<double> values(count(key));
  std::size_t size = values.size();
  if (size > 0) check_eccodes(codes_get_double_array(handle_.get(), key, values.data(), &size));
  return values;
}

Index Message::decode(std::span<double> values) {
  // ecCodes's own mark, 9999, is an ordinary height or pressure.
  constexpr double mark = -0x1p126;
  latest_complaint().clear();
  if (count("values") != std::ssize(values)) throw InputError("it is damaged: its values do not fill its grid");
  check_eccodes(codes_set_double(handle_.get(), "missingValue", mark));
  std::size_t size = values.size();
  // Complex packing without groups holds a constant field. ecCodes 2.28 decodes the bytes after it.
  if (integer("edition") == 2 && integer("numberOfGroupsOfDataValues") == 0) {
    std::vector<double> bitmap(values.size(), 1);
    if (integer("bitmapPresent") == 1)
      check_eccodes(codes_get_double_array(handle_.get(), "bitmap", bitmap.data(), &size));
    const double constant = real("referenceValue").value_or(mark);
    std::ranges::transform(bitmap, values.begin(), [&](double is_there) { return is_there != 0 ? constant : mark; });
  } else {
    check_eccodes(codes_get_double_array(handle_.get(), "values", values.data(), &size));
  }
  Index missing = 0;
  for (double& value : values) {
    const bool is_missing = value == mark || !std::isfinite(value);
    value = is_missing ? std::numeric_limits<double>::quiet_NaN() : value;
    missing += is_missing ? 1 : 0;
  }
  return missing;
}

}  // namespace tesseral::cli
