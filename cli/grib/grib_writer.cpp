#include "grib/grib_writer.hpp"

#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include "arrays.hpp"
#include "grib/grid_carrier.hpp"
#include "grib/message_times.hpp"
#include "grib/sections.hpp"
#include "pending_file.hpp"

namespace tesseral::cli {
namespace {

/// ECMWF's number of the parameter, and its units.
std::pair<Index, const char*> parameter_of(Quantity quantity) {
  static const std::map<Quantity, std::pair<Index, const char*>> parameters{
      {Quantity::eastward, {131, "m s-1"}},      {Quantity::northward, {132, "m s-1"}},
      {Quantity::vorticity, {138, "s-1"}},       {Quantity::divergence, {155, "s-1"}},
      {Quantity::streamfunction, {1, "m2 s-1"}}, {Quantity::velocity_potential, {2, "m2 s-1"}}};
  return parameters.at(quantity);
}

void check_writable(const OutputPlan& plan) {
  for (const OutputVariable& variable : plan.variables) {
    const auto refuse = [&](const std::string& cause) {
      throw InputError(plan.options.output + " is named as GRIB, and " + variable.name + cause +
                       "; name the output .nc");
    };
    if (!variable.like->is_from_grib) refuse(" is not from a GRIB file");
    if (variable.derived && variable.attributes.text("units") != parameter_of(*variable.derived).second)
      refuse(" is not that of a wind in m s-1, and has no parameter there");
    if (!plan.spectrum && variable.attributes.text("long_name").find("cosine of the latitude") != std::string::npos)
      refuse(" would be taken for the wind itself");
  }
  if (plan.spectrum && plan.spectrum->max_order() != plan.spectrum->truncation())
    throw InputError("GRIB holds spherical harmonics as a triangle; leave out --max-order");
}

class GribWriter : public FieldWriter {
 public:
  explicit GribWriter(const OutputPlan& plan) : plan_(plan) {
    if (!plan.spectrum) carrier(plan.options.grib_edition.value_or(2));
    start_file();
  }

  void write(std::size_t variable, const Position& position, const View& values) override {
    with_reals(values, [&](auto given) { values_.assign(given.begin(), given.end()); });
    const bool has_missing =
        plan_.variables[variable].may_have_missing_values && std::ranges::count(values_, missing_value) > 0;
    // Spherical harmonics have no bitmap, and a field that is absent is missing too.
    if (has_missing && plan_.spectrum) return;
    const auto lock = lock_eccodes();
    Message source(plan_.variables[variable].like->reader->message(position));
    const MessageTimes times = times_in(source).value_or(MessageTimes());
    // A truncated field is smoother than its source, and would show the steps of a few bits.
    const Index bits = std::clamp<Index>(source.integer("bitsPerValue").value_or(0), 16, 32);
    const bool states_sphere = source.integer("edition") == 2 && source.text("gridType") != "sh";
    const int edition = convert_edition(source);
    Message message(with_product_of(source.bytes(), carrier(edition)));
    if (edition == 1 && source.integer("PVPresent") == 1) {
      message.set_integer("PVPresent", 1);
      message.set_reals("pv", source.reals("pv"));
    }
    if (edition == 2 && !states_sphere && !plan_.spectrum) set_sphere(message, plan_.variables[variable]);
    if (const std::optional<Quantity> quantity = plan_.variables[variable].derived)
      message.set_integer("paramId", parameter_of(*quantity).first);
    if (plan_.spectrum) set_truncation(message, plan_.spectrum->truncation());
    if (has_missing) {
      message.set_real("missingValue", missing_value);
      message.set_integer("bitmapPresent", 1);
    }
    message.set_integer("bitsPerValue", bits);
    message.set_reals("values", values_);
    records_.push_back({times.start + times.step, variable, size_, std::ssize(message.bytes())});
    append(message.bytes());
  }

  void commit() override {
    close_file();
    if (!std::ranges::is_sorted(records_, {}, &Record::time)) sort_by_time();
    file_->commit();
  }

 private:
  struct Record {
    Index time;
    std::size_t variable;
    Index offset;
    Index size;
  };

  const std::string& carrier(int edition) {
    std::string& known = carriers_.at(edition - 1);
    if (known.empty())
      known = plan_.spectrum ? Message::sample("sh_pl_grib" + std::to_string(edition)).value()
                             : carrier_of_grid(plan_.stored, edition);
    return known;
  }

  int convert_edition(Message& source) const {
    const auto own = static_cast<int>(source.integer("edition").value_or(2));
    const bool needs_second = !plan_.spectrum && plan_.stored.grid.kind() == GridKind::healpix;
    const int wanted = plan_.options.grib_edition.value_or(needs_second ? 2 : own);
    if (wanted == own) return own;
    const auto meaning = [&] {
      const MessageTimes times = times_in(source).value_or(MessageTimes());
      return std::tuple(source.text("name"), source.text("units"), times.start, times.step, times.period);
    };
    const auto before = meaning();
    const std::string name = source.text("shortName");
    source.set_integer("edition", wanted);
    if (meaning() != before || std::get<0>(before) == "unknown")
      throw InputError(eccodes_name() + " cannot convert " + name +
                       formatted(" from GRIB %d to GRIB %d and keep its meaning", own, wanted) +
                       (needs_second ? "; name the output .nc" : "; name the output .grib to keep the edition"));
    return wanted;
  }

  /// By code table 3.2.
  static void set_sphere(Message& message, const OutputVariable& variable) {
    const std::vector<double> stated = variable.attributes.numbers("earth_radius");
    const double radius = stated.empty() ? TransformOptions().radius : stated[0];
    message.set_integer("shapeOfTheEarth", radius == 6'371'229 ? 6 : (radius == 6'367'470 ? 0 : 1));
    if (message.integer("shapeOfTheEarth") != 1) return;
    message.set_integer("scaleFactorOfRadiusOfSphericalEarth", 0);
    message.set_integer("scaledValueOfRadiusOfSphericalEarth", std::llround(radius));
  }

  /// The degrees up to 20 are stored as floats, as ECMWF does.
  static void set_truncation(Message& message, Index truncation) {
    for (const char* key : {"J", "K", "M"}) message.set_integer(key, truncation);
    for (const char* key : {"JS", "KS", "MS"}) message.set_integer(key, std::min<Index>(truncation, 20));
  }

  void start_file() {
    file_.reset();
    file_ = std::make_unique<PendingFile>(plan_.options.output, plan_.options);
    stream_.open(file_->temporary(), std::ios::binary);
  }

  void append(std::string_view bytes) {
    if (!(stream_ << bytes)) file_->fail(std::strerror(errno));
    size_ += std::ssize(bytes);
    file_->start_saving(std::ssize(bytes));
  }

  void close_file() {
    stream_.close();
    if (!stream_) file_->fail(std::strerror(errno));
  }

  /// The fields come one variable after another, and CDO reads a file one time after another.
  void sort_by_time() {
    std::ifstream unsorted(file_->temporary(), std::ios::binary);
    start_file();
    std::ranges::stable_sort(records_, {},
                             [](const Record& record) { return std::pair(record.time, record.variable); });
    std::string bytes;
    for (const Record& record : records_) {
      bytes.resize(record.size);
      if (!unsorted.seekg(record.offset).read(bytes.data(), record.size)) file_->fail(std::strerror(errno));
      append(bytes);
    }
    close_file();
  }

  OutputPlan plan_;
  std::array<std::string, 2> carriers_;
  std::unique_ptr<PendingFile> file_;
  std::ofstream stream_;
  Index size_ = 0;
  std::vector<Record> records_;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<FieldWriter> make_grib_writer(const OutputPlan& plan) {
  check_writable(plan);
  return std::make_unique<GribWriter>(plan);
}

}  // namespace tesseral::cli
