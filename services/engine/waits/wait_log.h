#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rollcall/store.h"
#include "rollcall/v1/past.pb.h"
#include "services/engine/statistics.h"

namespace rollcall {

// Receives the responses of one wait. No method may block or call back.
class Waiter {
 public:
  virtual ~Waiter() = default;
  virtual void Update(const v1::WaitForReadyResponse& response) = 0;
  // Repeats the state of a wait that has had no update for a while.
  virtual void Repeat(const v1::WaitForReadyResponse& /*response*/) {}
  // The final call, with either the response that has the outcome or an error.
  virtual void End(absl::StatusOr<v1::WaitForReadyResponse> result) = 0;
};

// Copies the part of `response` that is kept into `wait`, and shortens a large request.
void SetResponse(const v1::WaitForReadyResponse& response, v1::FinishedWait& wait);

// Stores each finished wait before notifying its waiter, so that no wait passes without an audit
// record.
class WaitLog {
 public:
  // Fills in the response of `wait` and the fields derived from it, and queues it. `waiter` is null
  // if there is no one to notify.
  void Add(v1::FinishedWait wait, v1::WaitForReadyResponse response,
           std::shared_ptr<Waiter> waiter);

  // Stores the queued waits in one commit, and then notifies their waiters. If the commit fails, a
  // wait that would have ended READY ends with UNAVAILABLE, and its caller retries.
  absl::Status Flush(Store& store, Revision revision, Statistics& statistics);
  // Ends the queued waits with `status`, and stores nothing.
  void Abandon(const absl::Status& status);

 private:
  std::vector<v1::FinishedWait> waits_;
  std::vector<std::pair<std::shared_ptr<Waiter>, v1::WaitForReadyResponse>> responses_;
};

}  // namespace rollcall
