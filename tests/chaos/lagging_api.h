#pragma once

#include <memory>
#include <string>

#include "tests/support/snapshot.h"

namespace rollcall::testing {

// A fake Kubernetes API server that serves the kinds it is given. A list shows a change at once,
// but a watch delivers it up to 330 ms later. Any thread may call any method.
class LaggingApi {
 public:
  // The label that counts an object's versions, so that no two of its records are equal. Unlike the
  // resource
  // version, it never goes back.
  static constexpr const char* kVersionLabel = "version";

  explicit LaggingApi(unsigned seed);
  ~LaggingApi();

  std::string url() const;
  // Replaces the contents of the namespace of `objects` with them.
  void Publish(const Snapshot& objects);
  // Like Publish(), but as a restore of etcd: there are no events, the resource versions go back,
  // and the connections are cut.
  void Restore(const Snapshot& objects);
  // Ends the watches without their last chunk, as a load balancer's idle timeout does.
  void CutWatches();
  // Answers 403 for the resource, in any group, for `duration`.
  void Forbid(const std::string& plural, absl::Duration duration);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rollcall::testing
