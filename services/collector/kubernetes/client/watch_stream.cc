#include "services/collector/kubernetes/client/watch_stream.h"

#include <absl/strings/ascii.h>

#include "services/common/status_macros.h"

namespace rollcall::kube {
namespace {

constexpr size_t kMaxEventBytes = size_t{64} << 20U;

}  // namespace

absl::Status WatchStream::Add(absl::string_view chunk) {
  for (size_t end = 0; (end = chunk.find('\n')) != absl::string_view::npos;) {
    line_.append(chunk.data(), end);
    chunk.remove_prefix(end + 1);
    RETURN_IF_ERROR(ParseLine());
    line_.clear();
  }
  line_.append(chunk.data(), chunk.size());
  return line_.size() > kMaxEventBytes ? absl::DataLossError("a watch event is over 64 MiB")
                                       : absl::OkStatus();
}

absl::Status WatchStream::ParseLine() {
  if (absl::StripAsciiWhitespace(line_).empty()) return absl::OkStatus();
  const Json event = parser_.Parse(line_).value_or(Json());
  const std::string type = event["type"].String();
  const Json object = event["object"];
  if (type != "ERROR" && (type.empty() || !object["metadata"]["resourceVersion"].exists()))
    return absl::DataLossError("cannot parse a watch event");
  return on_event_(type, object);
}

}  // namespace rollcall::kube
