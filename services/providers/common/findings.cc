#include "services/providers/common/findings.h"

#include <algorithm>
#include <tuple>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

namespace rollcall {
namespace {

template <typename Item>
void Append(std::vector<Item>& to, std::vector<Item>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

void AddCounts(v1::Counts& sum, const v1::Counts& part) {
  sum.set_desired(sum.desired() + part.desired());
  sum.set_ready(sum.ready() + part.ready());
  sum.set_up_to_date(sum.up_to_date() + part.up_to_date());
  sum.set_outdated(sum.outdated() + part.outdated());
  sum.set_deleting(sum.deleting() + part.deleting());
  sum.set_failed(sum.failed() + part.failed());
  sum.set_up_to_date_and_ready(sum.up_to_date_and_ready() + part.up_to_date_and_ready());
  sum.set_total(sum.total() + part.total());
  sum.set_unverified(sum.unverified() + part.unverified());
}

}  // namespace

Finding& Findings::FindOrAdd(const Code& code, std::string text, bool about_machines) {
  for (Finding& finding : all) {
    if (finding.code_ == &code && finding.text_ == text) return finding;
  }
  return all.emplace_back(code, std::move(text), about_machines);
}

Finding& Findings::Add(const Code& code, std::string summary) {
  return FindOrAdd(code, std::move(summary), false);
}

Finding& Findings::AddAboutMachine(const Code& code, const v1::Record& machine,
                                   std::string condition) {
  return FindOrAdd(code, std::move(condition), true).About(machine);
}

Finding& Findings::AddToPreflight(const Code& code, std::string summary) {
  return preflight.emplace_back(code, std::move(summary), false);
}

void Findings::CountMachine(const MachineFinding& machine) {
  machines.push_back(machine);
  const bool ready = machine.stage == v1::Machine::READY;
  counts.set_total(counts.total() + 1);
  if (ready) counts.set_ready(counts.ready() + 1);
  if (machine.up_to_date && !machine.IsLeaving()) counts.set_up_to_date(counts.up_to_date() + 1);
  if (!machine.up_to_date) counts.set_outdated(counts.outdated() + 1);
  if (machine.IsLeaving()) counts.set_deleting(counts.deleting() + 1);
  if (machine.stage == v1::Machine::FAILED) counts.set_failed(counts.failed() + 1);
  if (machine.up_to_date && ready)
    counts.set_up_to_date_and_ready(counts.up_to_date_and_ready() + 1);
}

void Findings::Merge(Findings part) {
  versions.unverified |= part.versions.unverified;
  timing.lacks_history |= part.timing.lacks_history;
  // A finding in another part explains nothing in this one.
  for (Finding& incoming : part.all) {
    std::erase_if(incoming.causes_, [&part](const Code* cause) { return !part.Has(*cause); });
  }
  for (Finding& incoming : part.all) {
    const size_t before = all.size();
    Finding& merged = FindOrAdd(*incoming.code_, incoming.text_, incoming.about_machines_);
    if (all.size() > before) {
      merged = std::move(incoming);
      continue;
    }
    for (const v1::Record* record : incoming.objects_) merged.About(*record);
    for (const std::string& line : incoming.quotes_) merged.AddQuotedLines(line);
    Append(merged.machine_quotes_, incoming.machine_quotes_);
    merged.Since(incoming.since_)
        .Hint(incoming.hint_)
        .set_blocks(merged.blocks_ || incoming.blocks_);
    merged.eviction_refused_ |= incoming.eviction_refused_;
    merged.state_ = std::max(merged.state_, incoming.state_);
    if (incoming.stall_timer_)
      merged.StallsFrom(incoming.stall_timer_->start, incoming.stall_timer_->default_timeout);
  }
  preflight.splice(preflight.end(), part.preflight);
  Append(machines, part.machines);
  Append(other_nodes, part.other_nodes);
  has_unseen_nodes |= part.has_unseen_nodes;
  versions.max_skew = std::min(versions.max_skew, part.versions.max_skew);
  Append(versions.elsewhere, part.versions.elsewhere);
  AddCounts(counts, part.counts);
  Append(versions.desired, part.versions.desired);
  Append(versions.reported, part.versions.reported);
  if (versions.control_plane.empty()) versions.control_plane = part.versions.control_plane;

  timing.spec_revision += part.timing.spec_revision;
  timing.progress_marker += part.timing.progress_marker;
  timing.awaiting_controller |= part.timing.awaiting_controller;
  timing.stall_after = std::max(timing.stall_after, part.timing.stall_after);
  timing.settle_time = std::max(timing.settle_time, part.timing.settle_time);
  RecheckAt(part.timing.recheck_at);
}

void Findings::WaiveEffects() {
  for (Finding& effect : all) {
    bool has_cause = false;
    bool cause_blocks = false;
    for (const Finding& other : all) {
      if (&other == &effect || !absl::c_linear_search(effect.causes_, other.code_)) continue;
      has_cause = true;
      cause_blocks |= other.blocks_;
    }
    if (has_cause && !cause_blocks) effect.set_blocks(false);
  }
}

void Findings::DowngradeUnusedHolds() {
  const bool work_is_held = absl::c_any_of(all, [](const Finding& finding) {
    return finding.blocks() && !finding.code().Is(Code::kHold);
  });
  if (work_is_held) return;
  for (Finding& finding : all) finding.set_blocks(false);
}

v1::State Findings::State() const {
  v1::State worst = v1::READY;
  for (const Finding& finding : all) {
    if (finding.blocks() && IsShown(finding)) worst = std::max(worst, finding.state());
  }
  return worst;
}

bool Findings::IsExplained(const Finding& finding) const {
  return absl::c_any_of(finding.causes_, [&](const Code* cause) {
    return absl::c_any_of(all, [&](const Finding& other) {
      return &other != &finding && other.code_ == cause && (other.blocks_ || !finding.blocks_);
    });
  });
}

bool Findings::IsShown(const Finding& finding) const {
  if (IsExplained(finding)) return false;
  if (!finding.fallback_) return true;
  // Of several fallbacks, the first is shown.
  bool is_earlier = true;
  for (const Finding& other : all) {
    if (&other == &finding) is_earlier = false;
    if (other.blocks_ && (is_earlier || !other.fallback_) && !IsExplained(other)) return false;
  }
  return true;
}

bool Findings::Has(const Code& code) const {
  return absl::c_any_of(all, [&code](const Finding& finding) { return finding.code_ == &code; });
}

std::vector<const Finding*> Findings::Shown() const {
  std::vector<const Finding*> order;
  for (const Finding& finding : all) {
    if (IsShown(finding)) order.push_back(&finding);
  }
  const auto rank = [](const Finding* finding) {
    const Code& code = finding->code();
    return std::tuple(!finding->blocks(), code.Is(Code::kEffect), -finding->state(),
                      code.Is(Code::kChurn));
  };
  std::stable_sort(order.begin(), order.end(),
                   [&rank](const Finding* a, const Finding* b) { return rank(a) < rank(b); });
  return order;
}

std::vector<v1::Reason> Findings::Reasons(const std::string& source) const {
  std::vector<v1::Reason> reasons;
  for (const Finding* finding : Shown()) reasons.push_back(finding->ToReason(source));
  return reasons;
}

}  // namespace rollcall
