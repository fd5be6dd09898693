#pragma once

#include <string>

#include <absl/status/status.h>
#include <google/protobuf/message.h>

namespace rollcall {

struct RequestLimits {
  size_t max_bytes;  // After decompression, including unknown fields.
  // Nested and repeated fields count too. Two bytes on the wire can take hundreds once parsed.
  size_t max_fields;
};

inline constexpr RequestLimits kQuestionLimits{.max_bytes = 4 << 20, .max_fields = 100'000};
inline constexpr RequestLimits kSyncLimits{.max_bytes = 16 << 20, .max_fields = 500'000};

// Parses a gRPC message that may be compressed with gzip or deflate. Its cost is bounded by
// `limits`, whereas gRPC would decompress and parse all of it first. Fails with INVALID_ARGUMENT.
absl::Status ParseRequest(std::string bytes, const RequestLimits& limits,
                          google::protobuf::Message& request);

}  // namespace rollcall
