#pragma once

#include <atomic>
#include <thread>

#include "tests/chaos/lagging_api.h"
#include "tests/chaos/scenario.h"

namespace rollcall::testing {

struct WaitCounts {
  std::atomic<int> ready = 0;
  std::atomic<int> too_early = 0;
  std::atomic<int> never_ended = 0;
  // The faults that pipelines have carried out.
  std::atomic<int> relapses = 0;
  std::atomic<int> restores = 0;
};

// Plays a pool's controllers on a thread, and a pipeline that edits the pool and immediately waits
// for it.
class Pipeline {
 public:
  enum Fault { kNone, kRelapse, kRestore };

  Pipeline(LaggingApi& api, std::unique_ptr<Scenario> scenario, const std::string& source,
           std::string service, unsigned seed, WaitCounts& counts);

  // The fault follows the current rollout.
  void Inject(Fault fault) { fault_ = fault; }
  void Stop() { thread_.request_stop(); }

 private:
  void Run(const std::stop_token& stop);
  // Returns when the wait ended as READY, or the infinite future.
  absl::Time Wait(absl::Duration stable_for = {});
  void WaitAndCount();
  // Waits while the states after `current` are published.
  void Finish(const std::vector<Snapshot>& states, size_t current);
  void RelapseWhileWaiting();

  LaggingApi& api_;
  std::unique_ptr<Scenario> scenario_;
  std::string target_;
  std::string service_;
  std::mt19937 random_;
  WaitCounts& counts_;
  std::atomic<bool> finished_ = true;
  std::atomic<Fault> fault_ = kNone;
  std::jthread thread_;
};

}  // namespace rollcall::testing
