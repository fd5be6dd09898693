#include "services/providers/common/findings.h"

#include <algorithm>
#include <tuple>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall {
namespace {

constexpr size_t kMaxObjects = 20;
constexpr size_t kMaxQuotes = 5;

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
}

}  // namespace

bool IsEvictionRefusal(absl::string_view message) {
  return absl::StrContains(message, "disruption budget");
}

Finding::Finding(const Code& code, std::string text, bool about_machines)
    : code_(&code),
      text_(std::move(text)),
      about_machines_(about_machines),
      blocks_(!code.Is(Code::kWarning)),
      state_(code.state) {}

Finding& Finding::About(const v1::Record& record) {
  // Skip the duplicate check for machines: a rule adds each only once, and there may be thousands.
  if (about_machines_ || !absl::c_linear_search(objects_, &record)) objects_.push_back(&record);
  return *this;
}

Finding& Finding::Since(std::optional<absl::Time> time) {
  if (time && (!since_ || *time < *since_)) since_ = time;
  return *this;
}

Finding& Finding::NotBefore(absl::Time time) {
  not_before_ = time;
  return *this;
}

Finding& Finding::Quote(absl::string_view message) {
  if (message.empty() || more_quotes_) return *this;
  for (absl::string_view line : absl::StrSplit(message, '\n', absl::SkipWhitespace())) {
    line = absl::StripPrefix(absl::StripAsciiWhitespace(line), "* ");
    if (absl::c_linear_search(quotes_, line)) continue;
    if (quotes_.size() < kMaxQuotes) {
      quotes_.emplace_back(line);
    } else {
      more_quotes_ = true;
    }
  }
  return *this;
}

Finding& Finding::QuoteDrain(absl::string_view message) {
  eviction_refused_ |= IsEvictionRefusal(message);
  return Quote(message);
}

Finding& Finding::Hint(std::string hint) {
  if (hint_.empty()) hint_ = std::move(hint);
  return *this;
}

Finding& Finding::SetState(v1::State state) {
  state_ = state;
  blocks_ = true;
  return *this;
}

Finding& Finding::StallsFrom(std::optional<absl::Time> start,
                             std::optional<absl::Duration> default_timeout) {
  if (start && (!stall_timer_ || *start < stall_timer_->start))
    stall_timer_ = {*start, default_timeout};
  return *this;
}

std::string Finding::Summary() const {
  if (!about_machines_) return text_;
  if (objects_.size() == 1) return absl::StrCat("machine ", objects_[0]->name(), " is ", text_);
  std::vector<std::string> names;
  for (size_t i = 0; i < objects_.size() && i < 4; ++i) names.push_back(objects_[i]->name());
  return absl::StrCat(objects_.size(), " machines are ", text_, ": ",
                      JoinNames(names, objects_.size()));
}

v1::Reason Finding::ToReason(const std::string& source) const {
  v1::Reason reason;
  reason.set_code(std::string(code_->name));
  reason.set_severity(blocks_ ? v1::Reason::BLOCKER : v1::Reason::WARNING);
  reason.set_state(blocks_ ? state_ : v1::READY);
  for (size_t i = 0; i < objects_.size() && i < kMaxObjects; ++i) {
    *reason.add_objects() = RefTo(source, *objects_[i]);
  }
  reason.set_object_count(static_cast<int32_t>(objects_.size()));
  if (since_) *reason.mutable_since() = ToProto(*since_);
  if (not_before_) *reason.mutable_not_before() = ToProto(*not_before_);
  // The summary includes names from the cluster. Sanitize it so that it is always exactly one line.
  std::string message = Printable(Summary());
  for (const std::string& line : quotes_) absl::StrAppend(&message, "\n", line);
  if (more_quotes_) message += "\n...";
  reason.set_message(std::move(message));
  reason.set_hint(hint_);
  reason.set_eviction_refused(eviction_refused_);
  return reason;
}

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
  for (Finding& incoming : part.all) {
    const size_t before = all.size();
    Finding& merged = FindOrAdd(*incoming.code_, incoming.text_, incoming.about_machines_);
    if (all.size() > before) {
      merged = std::move(incoming);
      continue;
    }
    for (const v1::Record* record : incoming.objects_) merged.About(*record);
    for (const std::string& line : incoming.quotes_) merged.Quote(line);
    merged.Since(incoming.since_)
        .Hint(incoming.hint_)
        .set_blocks(merged.blocks_ || incoming.blocks_);
    merged.eviction_refused_ |= incoming.eviction_refused_;
    merged.state_ = std::max(merged.state_, incoming.state_);
    if (incoming.stall_timer_)
      merged.StallsFrom(incoming.stall_timer_->start, incoming.stall_timer_->default_timeout);
  }
  Append(machines, part.machines);
  Append(desired_versions, part.desired_versions);
  Append(reported_versions, part.reported_versions);
  AddCounts(counts, part.counts);
  if (control_plane_version.empty()) control_plane_version = part.control_plane_version;
  edits += part.edits;
  awaiting_controller |= part.awaiting_controller;
  stall_after = std::max(stall_after, part.stall_after);
  settle_time = std::max(settle_time, part.settle_time);
  RecheckAt(part.recheck_at);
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
    if (finding.blocks()) worst = std::max(worst, finding.state());
  }
  return worst;
}

bool Findings::Has(const Code& code) const {
  return absl::c_any_of(all, [&code](const Finding& finding) { return finding.code_ == &code; });
}

std::vector<v1::Reason> Findings::Reasons(const std::string& source) const {
  std::vector<const Finding*> order;
  for (const Finding& finding : all) order.push_back(&finding);
  const auto rank = [](const Finding* finding) {
    const Code& code = finding->code();
    return std::tuple(!finding->blocks(), code.Is(Code::kEffect), -finding->state(),
                      code.Is(Code::kChurn));
  };
  std::stable_sort(order.begin(), order.end(),
                   [&rank](const Finding* a, const Finding* b) { return rank(a) < rank(b); });
  std::vector<v1::Reason> reasons;
  reasons.reserve(order.size());
  for (const Finding* finding : order) reasons.push_back(finding->ToReason(source));
  return reasons;
}

}  // namespace rollcall
