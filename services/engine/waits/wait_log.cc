#include "services/engine/waits/wait_log.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr size_t kMaxVerdictsKept = 100;
// For the request, and for the verdicts. Any reader can have a wait stored.
constexpr size_t kMaxBytesKept = size_t{64} << 10U;

// Keeps the first messages that fit.
template <typename Messages>
void Truncate(Messages& messages) {
  size_t bytes = 0;
  int count = 0;
  while (count < messages.size() && (bytes += messages[count].ByteSizeLong()) <= kMaxBytesKept)
    ++count;
  // One is always kept, since it says whose wait this was.
  count = std::min(std::max(count, 1), messages.size());
  messages.DeleteSubrange(count, messages.size() - count);
}

}  // namespace

void SetResponse(const v1::WaitForReadyResponse& response, v1::FinishedWait& wait) {
  wait.set_verdict_count(response.verdicts_size());
  wait.set_rollcall_version(ROLLCALL_VERSION);
  v1::WaitForReadyResponse& kept = *wait.mutable_response();
  *kept.mutable_time() = response.time();
  kept.set_state(response.state());
  kept.set_outcome(response.outcome());
  *kept.mutable_reasons() = response.reasons();

  std::vector<const v1::Verdict*> verdicts;
  for (const v1::Verdict& verdict : response.verdicts()) verdicts.push_back(&verdict);
  absl::c_stable_sort(verdicts,
                      [](const auto* a, const auto* b) { return a->state() > b->state(); });
  verdicts.resize(std::min(verdicts.size(), kMaxVerdictsKept));
  for (const v1::Verdict* verdict : verdicts) (*kept.add_verdicts() = *verdict).clear_machines();
  Truncate(*kept.mutable_verdicts());
  Truncate(*wait.mutable_request()->mutable_targets());
}

void WaitLog::Add(v1::FinishedWait wait, v1::WaitForReadyResponse response,
                  std::shared_ptr<Waiter> waiter) {
  *wait.mutable_end_time() = response.time();
  SetResponse(response, wait);
  waits_.push_back(std::move(wait));
  if (waiter != nullptr) responses_.emplace_back(std::move(waiter), std::move(response));
}

absl::Status WaitLog::Flush(Store& store, Revision revision, Statistics& statistics) {
  if (waits_.empty()) return absl::OkStatus();
  for (v1::FinishedWait& wait : waits_) wait.set_revision(revision);
  const absl::Status outcome = store.AppendWaits(waits_);
  for (const v1::FinishedWait& wait : std::exchange(waits_, {})) {
    if (outcome.ok())
      statistics.waits[wait.response().outcome()].Add(FromProto(wait.end_time()) -
                                                      FromProto(wait.start_time()));
  }
  for (auto& [waiter, response] : std::exchange(responses_, {})) {
    if (outcome.ok() || response.outcome() != v1::WaitForReadyResponse::OUTCOME_READY) {
      waiter->End(std::move(response));
    } else {
      waiter->End(absl::UnavailableError(absl::StrCat("the store failed: ", outcome.message())));
    }
  }
  return outcome;
}

void WaitLog::Abandon(const absl::Status& status) {
  waits_.clear();
  for (auto& [waiter, response] : std::exchange(responses_, {})) waiter->End(status);
}

}  // namespace rollcall
