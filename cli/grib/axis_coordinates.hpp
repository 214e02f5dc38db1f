#pragma once

#include "grib/leading_axes.hpp"

namespace tesseral::cli {

/// Describes the variables' axes in the words of CF. Variables share a coordinate if they have the same one. Others get
/// the suffixes _2, _3 and so on.
class AxisCoordinates {
 public:
  explicit AxisCoordinates(std::vector<Companion>& companions) : companions_(companions) {}

  /// Gives the variable its dimensions and coordinates, and adds those that are new to the companions.
  void describe(FieldVariable& variable, const IndexedVariable& indexed, const LeadingAxes& axes);

 private:
  /// A coordinate, followed by the variables that go with it. Their names end in the suffix.
  using Family = std::function<std::vector<Companion>(const std::string& suffix)>;

  std::vector<Companion> share(const Family& family, const std::string& further_identity = {});
  Attributes attributes_of(Key key, const IndexedVariable& indexed);
  /// Along `dimensions`, or without any as the coordinate of a dimension of its own.
  Companion add(Key key, const IndexedVariable& indexed, const std::string& name, const std::vector<Level>& values,
                const std::vector<Dimension>& dimensions);
  void add_along_axes(Variable& variable, Key key, const IndexedVariable& indexed, const LeadingAxes& axes);

  std::vector<Companion>& companions_;
  /// The suffix of each family, by all that it holds.
  std::map<std::string, std::string> suffixes_;
  /// The families of each name.
  std::map<std::string, int> counts_;
};

}  // namespace tesseral::cli
