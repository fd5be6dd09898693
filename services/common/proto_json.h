#pragma once

#include <string>

#include <absl/status/status.h>

namespace google::protobuf {
class Message;
}

namespace rollcall {

// The message as one line of proto JSON, including zero values, with no trailing newline.
std::string ToJson(const google::protobuf::Message& message);

// INVALID_ARGUMENT if `json` does not parse as this message type.
absl::Status FromJson(const std::string& json, google::protobuf::Message& message);

}  // namespace rollcall
