#include "grib/repeated_messages.hpp"

#include <cmath>
#include <utility>

namespace tesseral::cli {
namespace {

auto slot_of(const IndexEntry& entry) {
  return std::tie(entry.times.start, entry.times.step, entry.member, entry.level);
}

bool share_a_slot(const IndexEntry& a, const IndexEntry& b) { return slot_of(a) == slot_of(b); }

class RepeatResolver {
 public:
  explicit RepeatResolver(FieldDecoder& decoder) : decoder_(decoder), files_(decoder.files()) {}

  void add(IndexedVariable variable) {
    std::vector<IndexEntry>& entries = variable.entries;
    std::ranges::stable_sort(entries, {}, [](const IndexEntry& entry) {
      return std::tuple_cat(slot_of(entry), std::tie(entry.times.period));
    });
    if (variable.defect.empty() && variable.form->space->stored) {
      if (splits_by_key(variable) || splits_by_period(variable)) return;
    }
    const auto repeats = std::ranges::unique(entries, share_a_slot);
    entries.erase(repeats.begin(), repeats.end());
    resolved_.push_back(std::move(variable));
  }

  std::vector<IndexedVariable> finish() && { return std::move(resolved_); }

 private:
  bool have_equal_values(const IndexedVariable& variable, const IndexEntry& a, const IndexEntry& b) {
    if (files_.bytes_at(a.location) == files_.bytes_at(b.location)) return true;
    std::vector<double> first(variable.form->geometry.size());
    std::vector<double> second(first.size());
    decoder_.decode<double>(a, *variable.form->space, first);
    decoder_.decode<double>(b, *variable.form->space, second);
    return std::ranges::equal(first, second,
                              [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
  }

  /// Adds a variable for each value that the entries have.
  void add_parts(IndexedVariable& variable, const std::string& key,
                 const std::function<std::string(const IndexEntry&)>& value_of) {
    std::map<std::string, std::vector<IndexEntry>> parts;
    for (const IndexEntry& entry : std::exchange(variable.entries, {})) parts[value_of(entry)].push_back(entry);
    for (auto& [value, entries] : parts) {
      IndexedVariable part = variable;
      part.qualifiers.push_back({key, value});
      part.entries = std::move(entries);
      add(std::move(part));
    }
  }

  bool splits_by_key(IndexedVariable& variable) {
    const auto differ = std::ranges::adjacent_find(variable.entries, [&](const IndexEntry& a, const IndexEntry& b) {
      return share_a_slot(a, b) && a.times.period == b.times.period && !have_equal_values(variable, a, b);
    });
    if (differ == variable.entries.end()) return false;
    const std::optional<std::string> key =
        telling_key(Message(files_.bytes_at(differ[0].location)), Message(files_.bytes_at(differ[1].location)));
    if (!key) {
      variable.defect = "has duplicate messages with different values for " + describe(*differ) + ", at " +
                        files_.describe(differ[0].location) + " and " + files_.describe(differ[1].location);
      return false;
    }
    add_parts(variable, *key,
              [&](const IndexEntry& entry) { return Message(files_.bytes_at(entry.location)).text(key->c_str()); });
    return true;
  }

  /// GFS has each total both since the forecast's start and since the last full six hours. Early on, the two are one.
  bool splits_by_period(IndexedVariable& variable) {
    std::vector<IndexEntry>& entries = variable.entries;
    const auto is_from_start = [](const IndexEntry& entry) { return entry.times.period == entry.times.step; };
    bool has_several = false;
    bool are_longer_from_start = true;
    for (std::size_t i = 1; i < entries.size(); ++i) {
      if (!share_a_slot(entries[i - 1], entries[i]) || entries[i - 1].times.period == entries[i].times.period) continue;
      has_several = true;
      are_longer_from_start = are_longer_from_start && is_from_start(entries[i]);
    }
    if (!has_several) return false;
    if (!are_longer_from_start) {
      add_parts(variable, "period", [](const IndexEntry& entry) {
        return formatted("%gh", static_cast<double>(entry.times.period) / 3600);
      });
      return true;
    }
    IndexedVariable totals = variable;
    totals.qualifiers.push_back({"since", "_start"});
    std::erase_if(totals.entries, std::not_fn(is_from_start));
    const auto longer = std::ranges::unique(entries, share_a_slot);
    entries.erase(longer.begin(), longer.end());
    add(std::move(variable));
    add(std::move(totals));
    return true;
  }

  FieldDecoder& decoder_;
  GribFiles& files_;
  std::vector<IndexedVariable> resolved_;
};

}  // namespace

std::vector<IndexedVariable> resolve_repeats(std::vector<IndexedVariable> variables, FieldDecoder& decoder) {
  RepeatResolver resolver(decoder);
  for (IndexedVariable& variable : variables) resolver.add(std::move(variable));
  return std::move(resolver).finish();
}

}  // namespace tesseral::cli
