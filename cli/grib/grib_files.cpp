#include "grib/grib_files.hpp"

#include <eccodes.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "source/source.hpp"

namespace tesseral::cli {

GribFiles::GribFiles(std::vector<std::string> paths)
    : paths_(std::move(paths)), stream_(nullptr, std::fclose), buffer_(nullptr, std::free) {
  prepare_eccodes();
}

std::string GribFiles::describe(const Location& location) const {
  return "byte " + std::to_string(location.offset) + (paths_.size() > 1 ? " of " + paths_[location.file] : "");
}

void GribFiles::refuse(const Location& location, const std::string& cause) const {
  throw FileError(paths_[location.file], "the message at byte " + std::to_string(location.offset) + ": " + cause);
}

void GribFiles::move_to(int file, Index offset) {
  if (!stream_ || file != latest_.file) stream_.reset(std::fopen(paths_[file].c_str(), "rb"));
  if (!stream_) throw FileError(paths_[file], std::strerror(errno));
  fseeko(stream_.get(), offset, SEEK_SET);
  latest_ = {file, 0, offset};
  bytes_ = {};
}

/// Returns false at the end of the file.
bool GribFiles::read_next() {
  const std::string& path = paths_[latest_.file];
  const Index before = ftello(stream_.get());
  std::size_t size = 0;
  off_t offset = 0;
  int status = 0;
  bytes_ = {};
  buffer_.reset(wmo_read_grib_from_file_malloc(stream_.get(), 0, &size, &offset, &status));
  if (status == CODES_END_OF_FILE) return false;
  if (status != CODES_SUCCESS) {
    const std::string after = before == 0 ? "its first message" : "the message after byte " + std::to_string(before);
    if (status == CODES_PREMATURE_END_OF_FILE || size > std::filesystem::file_size(path))
      throw FileError(path, "it is truncated or damaged: it ends inside " + after);
    throw FileError(path, "it is truncated or damaged, in " + after + ": " + eccodes_failure(status));
  }
  latest_.offset = offset;
  bytes_ = {static_cast<const char*>(buffer_.get()), size};
  parts_ = bytes_.at(edition_byte) == 2 ? split_message(bytes_) : std::vector<FieldSections>();
  return true;
}

std::string GribFiles::bytes_of_part(int part) const {
  return parts_.size() <= 1 ? std::string(bytes_) : message_of(parts_.at(part));
}

/// A program that writes over a longer file leaves the end of that one. Unlike a last message whose start is damaged,
/// such a piece is shorter than the file's messages, does not start blank, and states neither its own length nor that
/// of a whole data section.
bool GribFiles::is_leftover(int file, Index from, Index to) const {
  if (to - from >= shortest_message_) return false;
  std::string start(to - from, '\0');
  std::ifstream(paths_[file], std::ios::binary).seekg(from).read(start.data(), std::ssize(start));
  const auto ends_at = [&](Index at) { return std::cmp_equal(at, start.rfind("7777")); };
  bool states_length = false;
  // The length ends 7 bytes into a message of edition 1, and 16 into one of edition 2. Padding may come first.
  for (Index at = 0; at + 3 <= std::ssize(start); ++at) {
    const auto byte = [&](Index i) { return Index{static_cast<unsigned char>(start[at + i])}; };
    const Index length = byte(0) << 16 | byte(1) << 8 | byte(2);
    const Index left = to - from - at;
    states_length = states_length || (at < 256 && (length == left + 4 || length == left + 13));
    // A data section runs up to the closing "7777". In edition 2 its length has four bytes, and then comes its number.
    if (length >= 8 && length <= left)
      states_length = states_length || ends_at(at + length) || (byte(3) == 7 && ends_at(at + length - 1));
  }
  return !states_length && start.find_first_not_of(start[0]) < 4;
}

/// ecCodes passes over all that does not start like a message. Padding and the headers of bulletins are harmless.
void GribFiles::check_skipped(int file, Index from, Index to, bool is_tail) {
  constexpr Index shortest_message = 60;
  if (to - from < (is_tail ? 1 : shortest_message)) return;
  std::ifstream stream(paths_[file], std::ios::binary);
  stream.seekg(from);
  std::string latest = "    ";
  bool has_end = false;
  for (Index at = from; at < to; ++at) {
    latest = latest.substr(1) + static_cast<char>(stream.get());
    has_end = has_end || (latest == "7777" && at - from >= shortest_message);
    if (latest == "GRIB" && is_tail) break;
  }
  if (is_tail && (latest == "GRIB" || latest.ends_with("GRI") || latest.ends_with("GR") || latest.ends_with('G')))
    throw FileError(paths_[file], "it is truncated, in the message after byte " + std::to_string(from));
  if (!has_end) return;
  const std::string remains =
      "bytes " + std::to_string(from) + " to " + std::to_string(to) + " are a message without its start";
  if (!is_tail || !is_leftover(file, from, to))
    throw FileError(paths_[file], "it is damaged: " + remains + "; grib_copy keeps the whole messages");
  warnings_.push_back(paths_[file] + ": after the last message, " + remains + ", and were passed over");
}

void GribFiles::check_count(int file) const {
  std::ifstream stream(paths_[file], std::ios::binary);
  if (count_messages(stream, max_messages + 1) > max_messages)
    throw FileError(paths_[file], "it has more messages than the limit of " + std::to_string(max_messages));
}

void GribFiles::scan_file(int file, const std::function<void(Message&, const Location&)>& visit) {
  const auto size = static_cast<Index>(std::filesystem::file_size(paths_[file]));
  move_to(file, 0);
  Index end = 0;
  Index count = 0;
  bool is_counted = false;
  while (read_next()) {
    check_skipped(file, end, latest_.offset, false);
    end = ftello(stream_.get());
    shortest_message_ = count == 0 ? end - latest_.offset : std::min(shortest_message_, end - latest_.offset);
    for (int part = 0; part < std::max<Index>(1, std::ssize(parts_)); ++part) {
      Message message(bytes_of_part(part));
      visit(message, {file, part, latest_.offset});
    }
    if (++count + (size - end) / (end - latest_.offset) > max_messages && !std::exchange(is_counted, true))
      check_count(file);
  }
  check_skipped(file, end, size, true);
}

void GribFiles::scan(const std::function<void(Message&, const Location&)>& visit) {
  for (int file = 0; file < std::ssize(paths_); ++file) {
    try {
      scan_file(file, visit);
    } catch (const FileError&) {
      throw;
    } catch (const InputError& error) {
      refuse(latest_, error.what());
    }
  }
}

std::string GribFiles::bytes_at(const Location& location) {
  const auto one_in_eccodes = lock_eccodes();
  const std::scoped_lock lock(mutex_);
  if (bytes_.empty() || location.file != latest_.file || location.offset != latest_.offset) {
    move_to(location.file, location.offset);
    if (!read_next() || latest_.offset != location.offset) refuse(location, "the file changed while it was read");
  }
  return bytes_of_part(location.part);
}

void GribFiles::visit(const Location& location, const std::function<void(Message&)>& visit) {
  try {
    const auto lock = lock_eccodes();
    Message message(bytes_at(location));
    visit(message);
  } catch (const FileError&) {
    throw;
  } catch (const InputError& error) {
    refuse(location, error.what());
  }
}

}  // namespace tesseral::cli
