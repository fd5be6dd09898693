#pragma once

#include <optional>
#include <string>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <absl/time/clock.h>

#include "clients/cli/output/console.h"
#include "rollcall/v1/fleet.pb.h"

namespace rollcall::cli {

// Shows the progress of a wait, with one line for each change. On a terminal, a live view of the
// reasons follows those lines. In a pipe, a heartbeat line is printed each minute, so that CI does
// not treat the job as hung.
class ProgressView {
 public:
  explicit ProgressView(Style style);
  // Erases the live view.
  ~ProgressView();

  void Update(const v1::WaitForReadyResponse& response);

 private:
  void Tick();
  // Prints `lines` permanently, and redraws the live view below them.
  void Draw(const std::string& lines) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::string LiveView() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const Style style_;
  const absl::Time started_ = absl::Now();
  absl::Mutex mutex_;
  std::optional<v1::WaitForReadyResponse> latest_ ABSL_GUARDED_BY(mutex_);
  std::string last_change_key_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_printed_ ABSL_GUARDED_BY(mutex_) = started_;
  int64_t live_rows_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Notification done_;
  std::thread ticker_;
};

}  // namespace rollcall::cli
