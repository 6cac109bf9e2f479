#include "binary/gzip.hpp"

#include <zlib.h>

#include <memory>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuready {

std::string read_unpacked(const ByteSource& source, std::size_t limit) {
  constexpr std::size_t block = 1U << 20U;
  constexpr int with_gzip_header = 16 + MAX_WBITS;
  const bool packed = source.read_some(0, 2) == "\x1F\x8B";
  z_stream stream{};
  if (inflateInit2(&stream, with_gzip_header) != Z_OK) throw Error("out of memory");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  std::string bytes;
  std::string unpacked(block, '\0');
  const auto keep = [&](std::string_view more) {
    if (more.size() > limit - bytes.size()) throw Error(strf("it holds more than the limit of {}", format_size(limit)));
    bytes += more;
  };
  int status = Z_OK;
  for (std::uint64_t at = 0; at < source.size() && status != Z_STREAM_END; at += block) {
    std::string piece = source.read_some(at, block);
    if (!packed) keep(piece);
    stream.next_in = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_in = piece.size();
    while (packed && status != Z_STREAM_END && (stream.avail_in > 0 || stream.avail_out == 0)) {
      stream.next_out = reinterpret_cast<Bytef*>(unpacked.data());
      stream.avail_out = block;
      status = inflate(&stream, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) throw Error("its gzip data is damaged");
      keep(std::string_view(unpacked).substr(0, block - stream.avail_out));
    }
  }
  if (packed && status != Z_STREAM_END) throw Error("its gzip data is cut short");
  return bytes;
}

}  // namespace gpuready
