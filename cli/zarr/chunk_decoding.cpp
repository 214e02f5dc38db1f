#include "zarr/chunk_decoding.hpp"

#include <blosc.h>
#include <utf8proc.h>
#include <zlib.h>
#include <zstd.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>

namespace tesseral::cli {
namespace {

[[noreturn]] void refuse_chunk() { throw InputError("it is truncated or damaged"); }

/// Returns the size of the result, which must fit `into`.
std::size_t decompress(const std::string& compressor, std::string& bytes, std::span<char> into) {
  if (compressor == "blosc") {
    std::size_t size = 0;
    if (blosc_cbuffer_validate(bytes.data(), bytes.size(), &size) != 0 || size > into.size() ||
        blosc_decompress_ctx(bytes.data(), into.data(), size, 1) != static_cast<int>(size))
      refuse_chunk();
    return size;
  }
  if (compressor == "zstd") {
    const std::size_t size = ZSTD_decompress(into.data(), into.size(), bytes.data(), bytes.size());
    if (ZSTD_isError(size) != 0) refuse_chunk();
    return size;
  }
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(into.data());
  stream.avail_out = static_cast<uInt>(std::min<std::size_t>(into.size(), UINT32_MAX));
  // The 32 lets it take the header of zlib or of gzip.
  if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) throw std::bad_alloc();
  const int status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (status != Z_STREAM_END) refuse_chunk();
  return stream.total_out;
}

std::string_view take(std::string_view& rest, std::size_t bytes) {
  if (bytes > rest.size()) refuse_chunk();
  return std::exchange(rest, rest.substr(bytes)).substr(0, bytes);
}

std::uint32_t take_word(std::string_view& rest, bool is_big_endian = false) {
  std::uint32_t word = 0;
  std::memcpy(&word, take(rest, sizeof word).data(), sizeof word);
  return is_big_endian ? __builtin_bswap32(word) : word;
}

Values texts_in(std::string_view rest, const ChunkForm& form, std::size_t count) {
  // Texts of any length start with their number, and each with its length.
  if ((form.width == 0 && take_word(rest) != count) || count > rest.size()) refuse_chunk();
  Values texts(Values::Type::strings, count);
  for (std::string& text : texts.strings()) {
    const std::size_t length = form.width == 0 ? take_word(rest) : form.width;
    std::string_view stored = take(rest, length);
    if (!form.has_wide_letters) text = stored;
    while (form.has_wide_letters && !stored.empty()) {
      std::array<utf8proc_uint8_t, 4> letter{};
      const auto code = static_cast<utf8proc_int32_t>(take_word(stored, form.is_big_endian));
      text.append(letter.begin(), letter.begin() + utf8proc_encode_char(code, letter.data()));
    }
    text.resize(std::min(text.size(), text.find('\0')));
  }
  return texts;
}

}  // namespace

Values decode_chunk(std::string bytes, const ChunkForm& form, Values::Type type) {
  const std::size_t count = std::accumulate(form.shape.begin(), form.shape.end(), std::size_t{1}, std::multiplies());
  const bool has_texts = type == Values::Type::strings;
  constexpr std::size_t most_text = 1 << 24;
  Values values(has_texts ? Values::Type::characters : type, has_texts ? most_text : count);
  const std::span<char> memory(static_cast<char*>(values.data()), values.size() * Values::width(values.type()));
  std::string_view plain = bytes;
  for (const std::string& compressor : std::vector(form.compressors.rbegin(), form.compressors.rend())) {
    if (plain.data() != bytes.data()) bytes = plain;
    plain = {memory.data(), decompress(compressor, bytes, memory)};
  }
  if (has_texts) return texts_in(plain, form, count);
  if (plain.size() != memory.size()) refuse_chunk();
  if (form.compressors.empty()) std::ranges::copy(plain, memory.begin());
  for (std::size_t at = 0; form.is_big_endian && at < memory.size(); at += form.width)
    std::ranges::reverse(memory.subspan(at, form.width));
  return values;
}

}  // namespace tesseral::cli
