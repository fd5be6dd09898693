// The compressed format is the original length as a varint, followed by one LZ4 block. It is stored
// in databases, so it must not change.

#include "services/common/compression.h"

#include <google/protobuf/io/coded_stream.h>
#include <lz4.h>

namespace rollcall {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// LZ4 cannot compress by more than this. It limits the allocation that a corrupt length can cause.
constexpr size_t kMaxCompressionRatio = 256;

int SizeOf(absl::string_view text) { return static_cast<int>(text.size()); }

}  // namespace

Lz4Compressor::Lz4Compressor(absl::string_view dictionary)
    : initial_state_(std::make_unique_for_overwrite<LZ4_stream_t>()) {
  LZ4_loadDict(initial_state_.get(), dictionary.data(), SizeOf(dictionary));
}

Lz4Compressor::~Lz4Compressor() = default;

std::string Lz4Compressor::Compress(absl::string_view text) const {
  const int header = static_cast<int>(CodedOutputStream::VarintSize32(text.size()));
  const int max_size = LZ4_compressBound(SizeOf(text));
  std::string compressed(header + max_size, '\0');
  CodedOutputStream::WriteVarint32ToArray(text.size(),
                                          reinterpret_cast<uint8_t*>(compressed.data()));
  LZ4_stream_t stream = *initial_state_;  // Copying is faster than loading the dictionary again.
  compressed.resize(header + LZ4_compress_fast_continue(&stream, text.data(), &compressed[header],
                                                        SizeOf(text), max_size, 1));
  return compressed;
}

std::optional<std::string> Decompress(absl::string_view compressed, absl::string_view dictionary) {
  CodedInputStream header(reinterpret_cast<const uint8_t*>(compressed.data()), SizeOf(compressed));
  uint32_t size = 0;
  if (!header.ReadVarint32(&size) || size > kMaxCompressionRatio * compressed.size() ||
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
