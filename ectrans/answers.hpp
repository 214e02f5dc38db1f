#pragma once

#include <map>
#include <variant>

#include "arguments.hpp"

namespace tesseral::ectrans {

/// What an inquiry can be told, by the names of its arguments. They are worked out once.
class Answers {
 public:
  void add(std::string_view name, Index value) { known_[name] = Integers{{value}, 1}; }
  /// Integers or logicals. A table is `columns` lists, one after another.
  void add(std::string_view name, std::vector<Index> values, Index columns = 1) {
    known_[name] = Integers{std::move(values), columns};
  }
  void add(std::string_view name, std::vector<double> values) { known_[name] = std::move(values); }

  /// Writes those that the call has arguments for.
  void give(Arguments& arguments) const {
    for (const std::string_view name : arguments.names()) {
      const auto found = known_.find(name);
      if (found == known_.end()) continue;
      if (const auto* integers = std::get_if<Integers>(&found->second)) {
        arguments.answer(name, integers->values, integers->columns);
      } else {
        arguments.answer(name, std::get<std::vector<double>>(found->second));
      }
    }
  }

 private:
  struct Integers {
    std::vector<Index> values;
    Index columns;
  };

  std::map<std::string_view, std::variant<Integers, std::vector<double>>> known_;
};

}  // namespace tesseral::ectrans
