#include "c/call.hpp"

using namespace tesseral;
using namespace tesseral::bindings;

namespace {

void set(tesseral_options* options, const char* key, Setting value) {
  required("options", options).value.insert_or_assign(&required("key", key), std::move(value));
}

}  // namespace

tesseral_status tesseral_options_create(tesseral_options** options) {
  return constructing(options, [&] {
    tesseral_options*& result = required("options", options);
    result = new tesseral_options;
  });
}

void tesseral_options_destroy(tesseral_options* options) { delete options; }

tesseral_status tesseral_options_set_integer(tesseral_options* options, const char* key, int64_t value) {
  return guarded([&] { set(options, key, value); });
}

tesseral_status tesseral_options_set_real(tesseral_options* options, const char* key, double value) {
  return guarded([&] { set(options, key, value); });
}

tesseral_status tesseral_options_set_text(tesseral_options* options, const char* key, const char* value) {
  return guarded([&] { set(options, key, std::string(&required("value", value))); });
}

tesseral_status tesseral_options_set_counts(tesseral_options* options, const char* key, int parts,
                                            const int64_t* counts) {
  return guarded([&] {
    if (std::string_view(&required("key", key)) == "segments") check_segment_count(parts / 3);
    const std::span given = required_array("counts", counts, parts);
    set(options, key, std::vector<Index>(given.begin(), given.end()));
  });
}
