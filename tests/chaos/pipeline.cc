#include "tests/chaos/pipeline.h"

#include <future>

#include "rollcall/client.h"
#include "services/common/times.h"
#include "services/engine/engine.h"
#include "tests/support/verdict_helpers.h"

namespace rollcall::testing {

Pipeline::Pipeline(LaggingApi& api, std::unique_ptr<Scenario> scenario, const std::string& source,
                   std::string service, unsigned seed, WaitCounts& counts)
    : api_(api),
      scenario_(std::move(scenario)),
      target_(scenario_->target() + " --source " + source),
      service_(std::move(service)),
      random_(seed),
      counts_(counts) {
  api_.Publish(scenario_->objects());
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void Pipeline::Run(const std::stop_token& stop) {
  WaitAndCount();
  while (!stop.stop_requested()) {
    const std::vector<Snapshot> states = scenario_->Roll(random_);
    api_.Publish(states[0]);
    Finish(states, 0);
    const Fault fault = fault_.exchange(kNone);
    if (fault == kRelapse) RelapseWhileWaiting();
    if (fault != kRestore) continue;
    const size_t restored = random_() % (states.size() - 1);
    api_.Restore(states[restored]);
    ++counts_.restores;
    Finish(states, restored);
  }
}

absl::Time Pipeline::Wait(absl::Duration stable_for) {
  v1::WaitForReadyRequest request = AsZeroTimeoutWait(ParseRequest(target_));
  request.mutable_timeout()->set_seconds(300);
  *request.mutable_stable_for() = ToProto(stable_for);
  const auto result =
      Must(Connect({.server = service_}))->WaitForReady(request, [](const auto&) {});
  if (result.ok() && result->state() == v1::READY) return absl::Now();
  ADD_FAILURE() << (result.ok() ? result->DebugString() : result.status().ToString());
  ++counts_.never_ended;
  return absl::InfiniteFuture();
}

void Pipeline::WaitAndCount() {
  if (Wait() != absl::InfiniteFuture()) ++(finished_ ? counts_.ready : counts_.too_early);
}

void Pipeline::Finish(const std::vector<Snapshot>& states, size_t current) {
  finished_ = false;
  const std::jthread waiter([this] { WaitAndCount(); });
  while (++current < states.size()) {
    absl::SleepFor(absl::Milliseconds(random_() % 250));
    finished_ = current + 1 == states.size();
    api_.Publish(states[current]);
  }
}

void Pipeline::RelapseWhileWaiting() {
  constexpr absl::Duration kStableFor = absl::Seconds(1);
  const absl::Time started = absl::Now();
  std::future<absl::Time> ended = std::async(std::launch::async, [&] { return Wait(kStableFor); });
  absl::SleepFor(absl::Milliseconds(random_() % 800));
  api_.Publish(scenario_->Relapse());
  const absl::Time relapsed = absl::Now();
  api_.Publish(scenario_->objects());
  ++counts_.relapses;
  const absl::Time ready_at = ended.get();
  if (ready_at == absl::InfiniteFuture()) return;
  const bool was_stable = relapsed - started >= kStableFor || ready_at - relapsed >= kStableFor;
  ++(was_stable ? counts_.ready : counts_.too_early);
}

}  // namespace rollcall::testing
