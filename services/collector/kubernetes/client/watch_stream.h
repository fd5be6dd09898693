#pragma once

#include <functional>
#include <string>

#include "services/common/json.h"

namespace rollcall::kube {

// Cuts the body of a watch into its events. Chunks do not follow lines, and a tail that never ends
// is dropped.
class WatchStream {
 public:
  // Given each event, ERROR included. What it returns, unless OK, ends the stream.
  using OnEvent = std::function<absl::Status(absl::string_view type, const Json& object)>;

  WatchStream(JsonParser& parser, OnEvent on_event)
      : parser_(parser), on_event_(std::move(on_event)) {}

  // DATA_LOSS for an event that does not parse, or is over 64 MiB. Nothing may follow an error.
  absl::Status Add(absl::string_view chunk);

 private:
  absl::Status TakeLine();

  JsonParser& parser_;
  OnEvent on_event_;
  std::string line_;
};

}  // namespace rollcall::kube
