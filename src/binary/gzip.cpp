#include "binary/gzip.hpp"

#include <zlib.h>

#include "base/error.hpp"
#include "msg/binary.hpp"

namespace gpuready {
namespace {

constexpr std::size_t gzip_block = 1U << 18U;
constexpr std::string_view magic = "\x1F\x8B";

}  // namespace

Unpacker::Unpacker(const ByteSource& source) : source_(source) {
  if (source.read_some(0, 2) != magic) return;
  constexpr int with_gzip_header = 16 + MAX_WBITS;
  stream_.reset(new z_stream{}, [](z_stream* stream) {
    inflateEnd(stream);
    delete stream;
  });
  if (inflateInit2(stream_.get(), with_gzip_header) != Z_OK) throw Error(msg::out_of_memory());
}

std::string Unpacker::next() {
  const auto read = [&] {
    std::string piece = at_ < source_.size() ? source_.read_some(at_, gzip_block) : "";
    at_ += piece.size();
    return piece;
  };
  if (!stream_) return read();
  std::string bytes(gzip_block, '\0');
  stream_->next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream_->avail_out = gzip_block;
  while (!ended_ && stream_->avail_out > 0) {
    if (stream_->avail_in == 0) {
      packed_ = read();
      stream_->next_in = reinterpret_cast<Bytef*>(packed_.data());
      stream_->avail_in = packed_.size();
    }
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) throw Error(msg::gzip_cut_short());
    if (status != Z_OK && status != Z_STREAM_END) throw Error(msg::gzip_damaged());
    if (status != Z_STREAM_END) continue;
    // Parallel packers write one member after another.
    const std::uint64_t rest = at_ - stream_->avail_in;
    ended_ = rest == source_.size() || source_.read_some(rest, 2) != magic;
    inflateReset(stream_.get());
  }
  bytes.resize(gzip_block - stream_->avail_out);
  return bytes;
}

}  // namespace gpuready
