#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rollcall/store.h"
#include "rollcall/v1/past.pb.h"
#include "services/engine/statistics.h"

namespace rollcall {

// Whoever is waiting. Neither method may block or call back.
class Waiter {
 public:
  virtual ~Waiter() = default;
  virtual void Update(const v1::WaitForReadyResponse& response) = 0;
  // The last call: the message with the outcome, or why there is none.
  virtual void End(absl::StatusOr<v1::WaitForReadyResponse> result) = 0;
};

// Puts the end of each wait on record, and only then tells its waiter: no gate opens without a
// trace.
class WaitLog {
 public:
  // `wait` lacks only its response and what follows from that. `waiter` is null if there is nobody
  // to tell.
  void Add(v1::FinishedWait wait, v1::WaitForReadyResponse response,
           std::shared_ptr<Waiter> waiter);

  // Stores all that has been added, in one commit. If that fails, a wait that was to end READY ends
  // with UNAVAILABLE, and its caller tries again.
  absl::Status Flush(Store& store, Revision revision, Statistics& statistics);
  // Ends them all with `status`, and stores nothing.
  void Abandon(const absl::Status& status);

 private:
  std::vector<v1::FinishedWait> waits_;
  std::vector<std::pair<std::shared_ptr<Waiter>, v1::WaitForReadyResponse>> answers_;
};

}  // namespace rollcall
