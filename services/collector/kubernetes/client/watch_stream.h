#pragma once

#include <functional>
#include <string>

#include "services/common/json.h"

namespace rollcall::kube {

// Splits the body of a watch response into events, one per line. A chunk may end partway through a
// line. An unterminated last line is dropped.
class WatchStream {
 public:
  // Called for each event, including ERROR. Returning an error ends the stream.
  using OnEvent = std::function<absl::Status(absl::string_view type, const Json& object)>;

  WatchStream(JsonParser& parser, OnEvent on_event)
      : parser_(parser), on_event_(std::move(on_event)) {}

  // DATA_LOSS for an event that is malformed or over 64 MiB. Do not call again after an error.
  absl::Status Add(absl::string_view chunk);

 private:
  absl::Status ParseLine();

  JsonParser& parser_;
  OnEvent on_event_;
  std::string line_;
};

}  // namespace rollcall::kube
