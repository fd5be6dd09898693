#pragma once

#include <memory>
#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// A fake Kubernetes API server with Cluster API's kinds. A list shows a change at once, but a watch
// delivers it up to 330 ms later. Any thread may call any method.
class LaggingApi {
 public:
  // The label that holds an object's resource version, so that no two of its records are equal.
  static constexpr const char* kVersionLabel = "version";

  explicit LaggingApi(unsigned seed);
  ~LaggingApi();

  std::string url() const;
  // Replaces the contents of the namespace of `objects` with them.
  void Publish(const Snapshot& objects);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollcall::testing
