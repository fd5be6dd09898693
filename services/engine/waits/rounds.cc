#include "services/engine/waits/rounds.h"

#include <absl/algorithm/container.h>

#include "services/common/text.h"

namespace rollcall {
namespace {

constexpr absl::Duration kInterval = absl::Seconds(1);
constexpr int kBurst = 5;
// A slow answer is still welcome, up to this many times the patience.
constexpr int kGiveUpFactor = 6;

}  // namespace

Rounds::Answer Rounds::Require(const std::string& source, const std::set<Scope>& scopes,
                               Number after) {
  SourceRounds& rounds = by_source_[source];
  const auto serves = [&](const std::optional<Round>& round) {
    return round && round->number > after && absl::c_includes(round->scopes, scopes);
  };
  if (serves(rounds.finished) && rounds.finished->problem.empty()) return {Answer::kConfirmed};
  if (!serves(rounds.running)) rounds.wanted.insert(scopes.begin(), scopes.end());
  // Whoever queues behind an overdue round has no answer either.
  if (rounds.running && !rounds.running->problem.empty())
    return {Answer::kFailed, rounds.running->problem};
  if (serves(rounds.finished)) return {Answer::kFailed, rounds.finished->problem};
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
    if (!rounds.running && rounds.wanted.empty()) continue;
    const Ingest::Peer peer = peer_of(source);
    if (rounds.running && rounds.running->problem.empty() &&
        now - rounds.running->begun >= timeout_) {
      rounds.running->problem =
          peer != nullptr ? "its collector did not answer" : "its collector is not connected";
      answers_changed_ = true;
    }
    const bool returned = rounds.running && !rounds.running->problem.empty() && peer != nullptr &&
                          rounds.running->sent_to.lock() != peer;
    if (rounds.running && (returned || now - rounds.running->begun >= timeout_ * kGiveUpFactor)) {
      rounds.finished = std::exchange(rounds.running, std::nullopt);
      answers_changed_ = true;
    }
    if (!rounds.running && !rounds.wanted.empty() &&
        now + kInterval * (kBurst - 1) >= rounds.next_start) {
      rounds.running =
          Round{.number = ++last_begun_, .scopes = std::exchange(rounds.wanted, {}), .begun = now};
      rounds.next_start = std::max(rounds.next_start, now) + kInterval;
    }
    if (!rounds.running || peer == nullptr || rounds.running->sent_to.lock() == peer) continue;

    rounds.running->sent_to = peer;
    v1::SyncResponse response;
    response.mutable_confirm()->set_round(rounds.running->number);
    for (const Scope& scope : rounds.running->scopes) {
      v1::Scope& wanted = *response.mutable_confirm()->add_scopes();
      wanted.set_group(scope.group);
      wanted.set_kind(scope.kind);
      wanted.set_namespace_(scope.ns);
    }
    peer->Send(std::move(response));
  }
}

bool Rounds::TakeAnswersChanged() { return std::exchange(answers_changed_, false); }

}  // namespace rollcall
