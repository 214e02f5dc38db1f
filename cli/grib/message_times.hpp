#pragma once

#include "grib/message.hpp"

namespace tesseral::cli {

/// When a field holds. All but the months are in seconds.
struct MessageTimes {
  Index start = 0;   ///< Of its analysis or forecast, since 1970.
  Index step = 0;    ///< To the end of any period that it covers.
  Index period = 0;  ///< What an accumulation, a mean or an extreme covers.
  /// The start that the members of a lagged ensemble are filed under. Otherwise it is `start`.
  Index nominal_start = 0;
  /// The step in calendar months, if it is a whole number of them.
  std::optional<Index> months{};
};

/// Empty if the calendar does not have the message's date.
std::optional<MessageTimes> times_in(const Message& message);

}  // namespace tesseral::cli
