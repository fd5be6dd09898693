#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/time/time.h>

#include "services/fleet/records.h"
#include "services/providers/common/codes.h"

namespace rollcall {

// Whether a controller's message includes the API server's "Cannot evict pod as it would violate
// the pod's disruption budget."
bool IsEvictionRefusal(absl::string_view message);

// A builder for one v1::Reason. The setters can be chained.
class Finding {
 public:
  Finding(const Code& code, std::string text, bool about_machines);

  // Adds an object that the finding concerns.
  Finding& About(const v1::Record& record);
  // Sets when the problem started. The earliest time wins.
  Finding& Since(std::optional<absl::Time> time);
  // Sets the earliest time at which the problem can end without intervention.
  Finding& NotBefore(absl::Time time);
  // Appends the provider's own message, skipping duplicate lines.
  Finding& Quote(absl::string_view message);
  // Like Quote(), for a controller's message about a drain. Also sets Reason.eviction_refused,
  // because controllers report a refused eviction only as text.
  Finding& QuoteDrain(absl::string_view message);
  void MarkEvictionRefused() { eviction_refused_ = true; }
  // Sets the suggested next step. The first hint wins.
  Finding& Hint(std::string hint);
  // Makes the finding a blocker with `state`, overriding the default of its code.
  Finding& SetState(v1::State state);
  // Gives the finding its own stall timer, so that other progress in the pool does not mask it.
  // `default_timeout` applies unless the caller has set a stall timeout. The earliest start wins.
  Finding& StallsFrom(std::optional<absl::Time> start,
                      std::optional<absl::Duration> default_timeout = std::nullopt);

  // Declares that a finding with the code `cause` explains this one. While there is such a finding,
  // this one is not shown, and waiving the cause waives it too.
  Finding& EffectOf(const Code& cause);
  // Shows the finding only if nothing else blocks, because other blockers usually explain it
  // better. Waiving those does not waive it.
  Finding& AsFallback();
  // Declares that it reports an operation which only resizes a pool.
  void MarkResize() { resize_ = true; }

  struct StallTimer {
    absl::Time start;
    std::optional<absl::Duration> default_timeout;
  };

  const Code& code() const { return *code_; }
  v1::State state() const { return state_; }
  const std::vector<const v1::Record*>& objects() const { return objects_; }
  const std::optional<absl::Time>& since() const { return since_; }
  const std::optional<StallTimer>& stall_timer() const { return stall_timer_; }

  const std::vector<const Code*>& causes() const { return causes_; }
  bool is_fallback() const { return fallback_; }
  bool is_resize() const { return resize_; }
  bool eviction_refused() const { return eviction_refused_; }
  bool has_hint() const { return !hint_.empty(); }
  bool blocks() const { return blocks_; }
  void set_blocks(bool blocks) { blocks_ = blocks; }

  // For a finding about machines: their condition, such as "draining", and the lines that were
  // quoted about each of the first 100 that have any. Otherwise its summary, and nothing.
  const std::string& text() const { return text_; }
  using MachineQuotes = std::vector<std::pair<const v1::Record*, std::string>>;
  const MachineQuotes& machine_quotes() const { return machine_quotes_; }
  const std::vector<std::string>& quotes() const { return quotes_; }
  bool is_about_machines() const { return about_machines_; }
  // The first line of its message.
  std::string Summary() const;

  v1::Reason ToReason(const std::string& source) const;

 private:
  friend class Findings;
  void AddQuotedLines(absl::string_view message);

  const Code* code_;
  std::string text_;
  bool about_machines_;
  bool blocks_;
  v1::State state_;
  std::optional<StallTimer> stall_timer_;
  std::vector<const v1::Record*> objects_;
  std::optional<absl::Time> since_;
  std::optional<absl::Time> not_before_;
  std::vector<std::string> quotes_;
  MachineQuotes machine_quotes_;
  std::vector<const Code*> causes_;
  bool fallback_ = false;
  bool resize_ = false;
  bool more_quotes_ = false;
  bool eviction_refused_ = false;
  std::string hint_;
};

}  // namespace rollcall
