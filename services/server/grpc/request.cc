#include "services/server/grpc/request.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include "services/common/status_macros.h"

namespace rollcall {
namespace {

namespace pb = google::protobuf;
using pb::internal::WireFormatLite;

// gRPC does not pass on a message's compression flag. No request can begin with a gzip or zlib
// header: the first is an invalid tag, and the second would be a number in field 15.
bool IsCompressed(const std::string& bytes) {
  return bytes.starts_with('\x1f') || bytes.starts_with('\x78');
}

// Stops once the result is larger than `max_bytes`.
absl::StatusOr<std::string> Inflate(const std::string& bytes, size_t max_bytes) {
  pb::io::ArrayInputStream compressed(bytes.data(), static_cast<int>(bytes.size()));
  pb::io::GzipInputStream input(&compressed);
  std::string result;
  const void* chunk = nullptr;
  int size = 0;
  while (result.size() <= max_bytes && input.Next(&chunk, &size))
    result.append(static_cast<const char*>(chunk), size);
  if (input.ZlibErrorCode() < 0) return InvalidArgument("the request cannot be decompressed");
  return result;
}

// Adds the fields of one message to `count`. Returns false if the message is malformed.
bool CountFields(pb::io::CodedInputStream& input, const pb::Descriptor& type, size_t& count) {
  while (const uint32_t tag = input.ReadTag()) {
    ++count;
    const WireFormatLite::WireType wire_type = WireFormatLite::GetTagWireType(tag);
    const pb::FieldDescriptor* field =
        type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    if (field == nullptr || field->message_type() == nullptr ||
        wire_type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      // Groups, which proto3 lacks, could hide any number of fields.
      if (wire_type == WireFormatLite::WIRETYPE_START_GROUP ||
          !WireFormatLite::SkipField(&input, tag))
        return false;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size)) return false;
    const auto [outer_limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(size);
    if (depth_left < 0 || !CountFields(input, *field->message_type(), count) ||
        !input.DecrementRecursionDepthAndPopLimit(outer_limit))
      return false;
  }
  return true;
}

}  // namespace

absl::Status ParseRequest(std::string bytes, const RequestLimits& limits, pb::Message& request) {
  if (IsCompressed(bytes)) {
    ASSIGN_OR_RETURN(bytes, Inflate(bytes, limits.max_bytes));
  }
  if (bytes.size() > limits.max_bytes) {
    return InvalidArgument("the request is larger than ", limits.max_bytes >> 20U,
                           " MiB; split it into several");
  }
  pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 static_cast<int>(bytes.size()));
  size_t fields = 0;
  // A field takes at least two bytes, so a small message cannot exceed the field limit.
  const bool is_well_formed =
      bytes.size() / 2 <= limits.max_fields || CountFields(input, *request.GetDescriptor(), fields);
  if (fields > limits.max_fields) {
    return InvalidArgument("the request has more than ", limits.max_fields,
                           " fields; split it into several");
  }
  if (!is_well_formed || !request.ParseFromString(bytes)) {
    return InvalidArgument("the message is not a ", request.GetDescriptor()->name(),
                           "; generate the client from the files in proto/rollcall/v1");
  }
  return absl::OkStatus();
}

}  // namespace rollcall
