#include "tesseral/info.hpp"

namespace tesseral {

const char* version() noexcept { return TESSERAL_VERSION; }

}  // namespace tesseral
