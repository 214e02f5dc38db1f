#pragma once

#include <cstddef>
#include <cstdint>

// What the handlers use of XLA's foreign function interface, which is a C ABI whose structs only grow. Declaring it
// here lets the package build without JAX. test/jax holds these declarations against jaxlib's own header.

namespace tesseral::xla {

struct Context;
struct Fault;

enum ElementType : int { f32 = 11, f64 = 12, c64 = 15, c128 = 18 };
inline constexpr int metadata_extension = 1;
inline constexpr int invalid_argument = 3;
inline constexpr int resource_exhausted = 8;
inline constexpr int internal = 13;

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

/// Most structs start with this.
struct Head {
  std::size_t size;
  Extension* extensions = nullptr;
};

struct Version {
  Head head;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

/// With this extension, a call only asks what the handler is.
struct MetadataQuery {
  Extension extension;
  Metadata* metadata;
};

/// A row-major array.
struct Buffer {
  Head head;
  int type;
  void* data;
  std::int64_t rank;
  std::int64_t* extents;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Buffers {
  Head head;
  std::int64_t count;
  int* kinds;
  Buffer** items;
};

/// The handlers' own are all texts.
struct Attributes {
  Head head;
  std::int64_t count;
  int* kinds;
  Text** names;
  Text** values;
};

struct FaultRequest {
  Head head;
  const char* message;
  int code;
};

/// XLA fills in the value.
template <class T>
struct Question {
  Head head;
  Context* context;
  T value;
};

struct Allocation {
  Head head;
  Context* context;
  std::size_t bytes;
  std::size_t alignment;
  void* data;
};

struct Release {
  Head head;
  Context* context;
  std::size_t bytes;
  void* data;
};

struct Api {
  Head head;
  Version version;
  const void* internals;
  Fault* (*make_fault)(FaultRequest*);
  const void* unused_1[3];
  Fault* (*get_stream)(Question<void*>*);
  const void* unused_2[4];
  Fault* (*allocate)(Allocation*);
  Fault* (*release)(Release*);
  const void* unused_3[6];
  Fault* (*get_device)(Question<std::int32_t>*);
};

struct CallFrame {
  Head head;
  const Api* api;
  Context* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

}  // namespace tesseral::xla
