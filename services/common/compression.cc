// A packed text is its length as a varint, and then one LZ4 block. Databases hold these.

#include "services/common/compression.h"

#include <google/protobuf/io/coded_stream.h>
#include <lz4.h>

namespace rollcall {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// LZ4 cannot shrink a text by more, so a damaged length cannot ask for more memory than this.
constexpr size_t kBestRatio = 256;

int SizeOf(absl::string_view text) { return static_cast<int>(text.size()); }

}  // namespace

Lz4Compressor::Lz4Compressor(absl::string_view dictionary)
    : primed_(std::make_unique_for_overwrite<LZ4_stream_t>()) {
  LZ4_loadDict(primed_.get(), dictionary.data(), SizeOf(dictionary));
}

Lz4Compressor::~Lz4Compressor() = default;

std::string Lz4Compressor::Compress(absl::string_view text) const {
  const int header = static_cast<int>(CodedOutputStream::VarintSize32(text.size()));
  const int room = LZ4_compressBound(SizeOf(text));
  std::string compressed(header + room, '\0');
  CodedOutputStream::WriteVarint32ToArray(text.size(),
                                          reinterpret_cast<uint8_t*>(compressed.data()));
  LZ4_stream_t stream = *primed_;  // Quicker than to read the dictionary again.
  compressed.resize(header + LZ4_compress_fast_continue(&stream, text.data(), &compressed[header],
                                                        SizeOf(text), room, 1));
  return compressed;
}

std::optional<std::string> Decompress(absl::string_view compressed, absl::string_view dictionary) {
  CodedInputStream header(reinterpret_cast<const uint8_t*>(compressed.data()), SizeOf(compressed));
  uint32_t size = 0;
  if (!header.ReadVarint32(&size) || size > kBestRatio * compressed.size() ||
      size > LZ4_MAX_INPUT_SIZE)
    return std::nullopt;
  compressed.remove_prefix(header.CurrentPosition());
  std::string text(size, '\0');
  if (LZ4_decompress_safe_usingDict(compressed.data(), text.data(), SizeOf(compressed),
                                    SizeOf(text), dictionary.data(),
                                    SizeOf(dictionary)) != SizeOf(text))
    return std::nullopt;
  return text;
}

}  // namespace rollcall
