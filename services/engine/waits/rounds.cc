#include "services/engine/waits/rounds.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"
#include "services/engine/waits/round_scopes.h"

namespace rollcall {
namespace {

constexpr absl::Duration kInterval = absl::Seconds(1);
constexpr int kBurst = 5;
// A late answer is still accepted, up to this multiple of the timeout.
constexpr int kAbandonFactor = 6;

}  // namespace

Rounds::Answer Rounds::Require(const std::string& source, const std::set<Scope>& scopes,
                               Number after) {
  SourceRounds& rounds = by_source_[source];
  const auto covers = [&](const std::optional<Round>& round) {
    return round && round->number > after && absl::c_includes(round->scopes, scopes);
  };
  if (covers(rounds.finished) && rounds.finished->problem.empty()) return {Answer::kConfirmed};
  if (!covers(rounds.running)) rounds.requested.insert(scopes.begin(), scopes.end());
  // A request that is queued behind an overdue round fails too.
  if (rounds.running && !rounds.running->problem.empty())
    return {Answer::kFailed, rounds.running->problem};
  if (covers(rounds.finished)) return {Answer::kFailed, rounds.finished->problem};
  return {};
}

void Rounds::Finish(const std::string& source, const v1::Confirmation& confirmation) {
  SourceRounds& rounds = by_source_[source];
  if (!rounds.running || rounds.running->number != confirmation.round()) return;
  rounds.finished = std::exchange(rounds.running, std::nullopt);
  rounds.finished->problem = Excerpt(confirmation.problem());
  answers_changed_ = true;
}

void Rounds::Advance(const std::function<Ingest::Peer(const std::string&)>& peer_of) {
  const absl::Duration now = clock_.Elapsed();
  for (auto& [source, rounds] : by_source_) {
    if (!rounds.running && rounds.requested.empty()) continue;
    const Ingest::Peer peer = peer_of(source);
    if (rounds.running && rounds.running->problem.empty() &&
        now - rounds.running->begun >= timeout_) {
      rounds.running->problem =
          peer != nullptr ? "its collector did not answer" : "its collector is not connected";
      answers_changed_ = true;
    }
    const bool reconnected = rounds.running && !rounds.running->problem.empty() &&
                             peer != nullptr && rounds.running->sent_to.lock() != peer;
    if (rounds.running &&
        (reconnected || now - rounds.running->begun >= timeout_ * kAbandonFactor)) {
      rounds.finished = std::exchange(rounds.running, std::nullopt);
      answers_changed_ = true;
    }
    if (!rounds.running && !rounds.requested.empty() &&
        now + kInterval * (kBurst - 1) >= rounds.next_start) {
      rounds.running = Round{
          .number = ++last_begun_, .scopes = std::exchange(rounds.requested, {}), .begun = now};
      rounds.next_start = std::max(rounds.next_start, now) + kInterval;
    }
    if (!rounds.running || peer == nullptr || rounds.running->sent_to.lock() == peer) continue;

    rounds.running->sent_to = peer;
    v1::SyncResponse response;
    *response.mutable_confirm() = ToConfirmationRequest(rounds.running->scopes);
    response.mutable_confirm()->set_round(rounds.running->number);
    peer->Send(std::move(response));
  }
}

bool Rounds::TakeAnswersChanged() { return std::exchange(answers_changed_, false); }

}  // namespace rollcall
