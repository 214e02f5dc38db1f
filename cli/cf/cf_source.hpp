#pragma once

#include "cf/array_file.hpp"

namespace tesseral::cli {

/// The fields and companions among a file's arrays, by the CF conventions and by what files do in their place.
Source source_by_conventions(std::shared_ptr<ArrayFile> file);

}  // namespace tesseral::cli
