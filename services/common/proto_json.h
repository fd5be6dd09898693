#pragma once

#include <string>

#include <absl/status/status.h>

namespace google::protobuf {
class Message;
}

namespace rollcall {

// The message as one line of proto JSON, with its zeros and without the newline.
std::string ToJson(const google::protobuf::Message& message);

// INVALID_ARGUMENT for text that is not such a message.
absl::Status FromJson(const std::string& json, google::protobuf::Message& message);

}  // namespace rollcall
