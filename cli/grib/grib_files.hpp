#pragma once

#include <cstdio>
#include <functional>

#include "grib/message.hpp"
#include "grib/sections.hpp"

namespace tesseral::cli {

/// Where a field is. A GRIB 2 message may hold several, which are its parts.
struct Location {
  int file = 0;
  int part = 0;
  Index offset = 0;
};

/// The messages of some GRIB files, of which one is open at a time. Every failure names the file.
class GribFiles {
 public:
  static constexpr Index max_messages = 2'000'000;

  explicit GribFiles(std::vector<std::string> paths);

  /// Visits every field in the files' order. It refuses a file that is cut off, or has a damaged message.
  void scan(const std::function<void(Message&, const Location&)>& visit);
  // These two may run in several threads.
  std::string bytes_at(const Location& location);
  void visit(const Location& location, const std::function<void(Message&)>& visit);
  /// "byte 4080 of a.grib".
  std::string describe(const Location& location) const;
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void move_to(int file, Index offset);
  bool read_next();
  std::string bytes_of_part(int part) const;
  void scan_file(int file, const std::function<void(Message&, const Location&)>& visit);
  bool is_leftover(int file, Index from, Index to) const;
  void check_skipped(int file, Index from, Index to, bool is_tail);
  void check_count(int file) const;
  [[noreturn]] void refuse(const Location& location, const std::string& cause) const;

  std::vector<std::string> paths_;
  std::vector<std::string> warnings_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  Index shortest_message_ = 0;  ///< Of the file that is being scanned.
  std::mutex mutex_;
  // The message that was read last.
  Location latest_;
  std::unique_ptr<void, void (*)(void*)> buffer_;
  std::string_view bytes_;
  std::vector<FieldSections> parts_;  ///< None in edition 1.
};

}  // namespace tesseral::cli
