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
  Lane& lane = lanes_[source];
  const auto serves = [&](const std::optional<Round>& round) {
    return round && round->number > after && absl::c_includes(round->scopes, scopes);
  };
  if (serves(lane.finished) && lane.finished->problem.empty()) return {Answer::kConfirmed};
  if (!serves(lane.running)) lane.wanted.insert(scopes.begin(), scopes.end());
  // Whoever queues behind an overdue round has no answer either.
  if (lane.running && !lane.running->problem.empty())
    return {Answer::kFailed, lane.running->problem};
  if (serves(lane.finished)) return {Answer::kFailed, lane.finished->problem};
  return {};
}

void Rounds::Finish(const std::string& source, const v1::Confirmation& confirmation) {
  Lane& lane = lanes_[source];
  if (!lane.running || lane.running->number != confirmation.round()) return;
  lane.finished = std::exchange(lane.running, std::nullopt);
  lane.finished->problem = Excerpt(confirmation.problem());
  news_ = true;
}

void Rounds::Advance(const std::function<Ingest::Peer(const std::string&)>& peer_of) {
  const absl::Duration now = clock_.Elapsed();
  for (auto& [source, lane] : lanes_) {
    if (!lane.running && lane.wanted.empty()) continue;
    const Ingest::Peer peer = peer_of(source);
    if (lane.running && lane.running->problem.empty() && now - lane.running->begun >= patience_) {
      lane.running->problem =
          peer != nullptr ? "its collector did not answer" : "its collector is not connected";
      news_ = true;
    }
    const bool returned = lane.running && !lane.running->problem.empty() && peer != nullptr &&
                          lane.running->sent_to.lock() != peer;
    if (lane.running && (returned || now - lane.running->begun >= patience_ * kGiveUpFactor)) {
      lane.finished = std::exchange(lane.running, std::nullopt);
      news_ = true;
    }
    if (!lane.running && !lane.wanted.empty() &&
        now + kInterval * (kBurst - 1) >= lane.next_start) {
      lane.running =
          Round{.number = ++last_begun_, .scopes = std::exchange(lane.wanted, {}), .begun = now};
      lane.next_start = std::max(lane.next_start, now) + kInterval;
    }
    if (!lane.running || peer == nullptr || lane.running->sent_to.lock() == peer) continue;

    lane.running->sent_to = peer;
    v1::SyncResponse response;
    response.mutable_confirm()->set_round(lane.running->number);
    for (const Scope& scope : lane.running->scopes) {
      v1::Scope& wanted = *response.mutable_confirm()->add_scopes();
      wanted.set_group(scope.group);
      wanted.set_kind(scope.kind);
      wanted.set_namespace_(scope.ns);
    }
    peer->Send(std::move(response));
  }
}

bool Rounds::TakeNews() { return std::exchange(news_, false); }

}  // namespace rollcall
