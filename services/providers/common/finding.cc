#include "services/providers/common/finding.h"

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
constexpr size_t kMaxMachineQuotes = 100;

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
  if (message.empty()) return *this;
  if (about_machines_ && !objects_.empty()) {
    const bool is_first =
        machine_quotes_.empty() || machine_quotes_.back().first != objects_.back();
    if (is_first && machine_quotes_.size() < kMaxMachineQuotes)
      machine_quotes_.emplace_back(objects_.back(), "");
    if (machine_quotes_.back().first == objects_.back())
      absl::StrAppend(&machine_quotes_.back().second, message, "\n");
  }
  AddQuotedLines(message);
  return *this;
}

void Finding::AddQuotedLines(absl::string_view message) {
  if (more_quotes_) return;
  for (absl::string_view line : absl::StrSplit(message, '\n', absl::SkipWhitespace())) {
    line = absl::StripPrefix(absl::StripAsciiWhitespace(line), "* ");
    if (absl::c_linear_search(quotes_, line)) continue;
    if (quotes_.size() < kMaxQuotes) {
      quotes_.emplace_back(line);
    } else {
      more_quotes_ = true;
    }
  }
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

Finding& Finding::EffectOf(const Code& cause) {
  if (!absl::c_linear_search(causes_, &cause)) causes_.push_back(&cause);
  return *this;
}

Finding& Finding::AsFallback() {
  fallback_ = true;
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

}  // namespace rollcall
