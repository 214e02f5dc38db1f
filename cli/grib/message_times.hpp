#pragma once

#include "grib/message.hpp"

namespace tesseral::cli {

/// When a field holds. All three are in seconds.
struct MessageTimes {
  Index start = 0;   ///< Of its analysis or forecast, since 1970.
  Index step = 0;    ///< To the end of any period that it covers.
  Index period = 0;  ///< What an accumulation, a mean or an extreme covers.
};

/// Empty if the calendar does not have the message's date.
std::optional<MessageTimes> times_in(const Message& message);

}  // namespace tesseral::cli
