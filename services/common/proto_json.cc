#include "services/common/proto_json.h"

#include <google/protobuf/util/json_util.h>

#include "services/common/json.h"
#include "services/common/text.h"

namespace rollcall {

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  return status.ok() ? json : "{\"error\":" + JsonQuote(Excerpt(status.ToString())) + "}";
}

absl::Status FromJson(const std::string& json, google::protobuf::Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  return status.ok() ? absl::OkStatus()
                     : absl::InvalidArgumentError(Excerpt(status.message().ToString(), 300));
}

}  // namespace rollcall
