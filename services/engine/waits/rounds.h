#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "services/engine/ingest/ingest.h"
#include "services/fleet/view.h"

namespace rollcall {

// Confirmation rounds: at most one at a time for each source, shared by all who wait for it, at
// about one a second with short bursts.
class Rounds {
 public:
  // Rounds are numbered in the order in which they begin, across all sources.
  using Number = int64_t;

  struct Answer {
    enum Status { kPending, kConfirmed, kFailed } status = kPending;
    std::string problem;
  };

  // A round that has had no answer after `timeout` counts as failed, until the answer comes.
  Rounds(const Clock& clock, absl::Duration timeout) : clock_(clock), timeout_(timeout) {}

  // Any round with a higher number begins after this call.
  Number last_begun() const { return last_begun_; }

  // Whether a round after number `after` has read `scopes`. If not, arranges for one.
  Answer Require(const std::string& source, const std::set<Scope>& scopes, Number after);

  void Finish(const std::string& source, const v1::Confirmation& confirmation);

  // Begins the rounds that are due, and sends each to whichever collector now speaks for its
  // source. `peer_of` gives null if none does.
  void Advance(const std::function<Ingest::Peer(const std::string&)>& peer_of);

  // Whether Require() may have a new answer for someone since the last call.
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
    std::set<Scope> wanted;
    std::optional<Round> running;
    std::optional<Round> finished;
    absl::Duration next_start = -absl::InfiniteDuration();  // Less the allowed burst.
  };

  const Clock& clock_;
  absl::Duration timeout_;
  Number last_begun_ = 0;
  std::map<std::string, SourceRounds> by_source_;
  bool answers_changed_ = false;
};

}  // namespace rollcall
