#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "services/engine/ingest/ingest.h"
#include "services/fleet/view.h"

namespace rollcall {

// Schedules confirmation rounds. Each source runs at most one round at a time, shared by all its
// waiters. Rounds are rate-limited to about one per second per source, with short bursts.
class Rounds {
 public:
  // Rounds are numbered in the order in which they begin, across all sources.
  using Number = int64_t;

  struct Answer {
    enum Status { kPending, kConfirmed, kFailed } status = kPending;
    std::string problem;
  };

  // A round that is unanswered after `timeout` counts as failed, unless a late answer arrives.
  Rounds(const Clock& clock, absl::Duration timeout) : clock_(clock), timeout_(timeout) {}

  // Any round with a higher number begins after this call.
  Number last_begun() const { return last_begun_; }

  // Returns whether a round numbered above `after` has confirmed `scopes`. If not, requests one.
  Answer Require(const std::string& source, const std::set<Scope>& scopes, Number after);

  // Records a collector's answer. Ignores an answer to any round but the running one.
  void Finish(const std::string& source, const v1::Confirmation& confirmation);

  // Begins the rounds that are due, and sends each to its source's active collector. `peer_of`
  // returns null if there is none.
  void Advance(const std::function<Ingest::Peer(const std::string&)>& peer_of);

  // Whether any result of Require() may have changed since the last call.
  bool TakeAnswersChanged();

 private:
  struct Round {
    Number number = 0;
    std::set<Scope> scopes;
    absl::Duration begun;
    std::weak_ptr<CollectorPeer> sent_to;
    std::string problem;
  };
  struct SourceRounds {
    std::set<Scope> requested;
    std::optional<Round> running;
    std::optional<Round> finished;
    // The rate limiter's next slot. A round may start earlier by the allowed burst.
    absl::Duration next_start = -absl::InfiniteDuration();
  };

  const Clock& clock_;
  absl::Duration timeout_;
  Number last_begun_ = 0;
  std::map<std::string, SourceRounds> by_source_;
  bool answers_changed_ = false;
};

}  // namespace rollcall
