#pragma once

#include <memory>
#include <string>

#include <absl/status/status.h>
#include <google/protobuf/message.h>

#include "rollcall/client.h"

namespace rollcall::testing {

// A call of any method by its name, such as "rollcall.v1.FleetService/ListPools". Every step
// blocks, and nothing is read unless the test reads it.
class RawCall {
 public:
  RawCall(const ClientOptions& options, const std::string& method);
  ~RawCall();

  bool Write(const google::protobuf::Message& request, bool last = true);
  bool Read(google::protobuf::Message& response);
  // Call once Read() has returned false.
  absl::Status Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// True if gRPC's health service reports SERVING.
bool IsServing(const ClientOptions& options);

}  // namespace rollcall::testing
