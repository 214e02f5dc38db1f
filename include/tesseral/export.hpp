#pragma once

/// Marks the symbols that the shared library exports. Everything else is hidden.
#define TESSERAL_API __attribute__((visibility("default")))
