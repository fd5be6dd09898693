#pragma once

#include <memory>
#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// A stand-in for a Kubernetes API server with Cluster API's kinds. A list shows a change at once,
// and a watch only up to a third of a second later. Any thread may call any method.
class LaggingApi {
 public:
  // The label that holds an object's resource version, so that no two of its records are equal.
  static constexpr const char* kVersionLabel = "version";

  explicit LaggingApi(unsigned seed);
  ~LaggingApi();

  std::string url() const;
  // Makes the namespace of `objects` hold those and no others.
  void Publish(const Snapshot& objects);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollcall::testing
