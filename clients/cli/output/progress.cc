#include "clients/cli/output/progress.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clients/cli/output/verdicts.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

constexpr absl::Duration kHeartbeat = absl::Minutes(1);

int TerminalRows() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

// Strips the count from the start of each message, so that one more failure of the same kind does
// not print a new line.
v1::WaitForReadyResponse WithoutLeadingCounts(v1::WaitForReadyResponse response) {
  for (v1::Verdict& verdict : *response.mutable_verdicts()) {
    for (v1::Reason& reason : *verdict.mutable_reasons())
      reason.mutable_message()->erase(0, reason.message().find_first_not_of("0123456789"));
  }
  return response;
}

}  // namespace

ProgressView::ProgressView(Style style)
    : style_(style), ticker_([this] {
        while (!done_.WaitForNotificationWithTimeout(absl::Seconds(1))) Tick();
      }) {}

ProgressView::~ProgressView() {
  done_.Notify();
  ticker_.join();
  absl::MutexLock lock(&mutex_);
  latest_.reset();
  Draw("");
}

void ProgressView::Update(const v1::WaitForReadyResponse& response) {
  absl::MutexLock lock(&mutex_);
  latest_ = response;
  // A confirmation normally finishes in a moment. A slow one shows up in the heartbeat line.
  if (response.confirming()) return;
  const std::string line = ProgressLine(response, RoutineSteps::kHidden, style_);
  const std::string change_key =
      ProgressLine(WithoutLeadingCounts(WithoutEstimates(response)), RoutineSteps::kHidden, style_);
  const bool changed = std::exchange(last_change_key_, change_key) != change_key;
  Draw(changed ? absl::StrCat(style_.TimeOfDay(FromProto(response.time())), "  ", line, "\n") : "");
}

void ProgressView::Tick() {
  absl::MutexLock lock(&mutex_);
  const absl::Time now = absl::Now();
  const bool heartbeat_due = !style_.terminal && latest_ && now - last_printed_ >= kHeartbeat;
  if (heartbeat_due) *latest_->mutable_time() = ToProto(std::max(now, FromProto(latest_->time())));
  Draw(heartbeat_due
           ? absl::StrCat(style_.TimeOfDay(now), "  ",
                          ProgressLine(*latest_, RoutineSteps::kShown, style_), "   (waiting for ",
                          FormatRoundedDuration(now - started_), ")\n")
           : "");
}

std::string ProgressView::LiveView() const {
  if (!style_.terminal || !latest_) return "";
  const absl::Time now = absl::Now();
  int64_t done = 0;
  int64_t desired = 0;
  for (const v1::Verdict& verdict : latest_->verdicts()) {
    done += std::min(verdict.counts().up_to_date_and_ready(), verdict.counts().desired());
    desired += verdict.counts().desired();
  }
  constexpr int kBarWidth = 30;
  std::string bar;
  for (int i = 0; i < kBarWidth && desired > 0; ++i)
    bar += i < done * kBarWidth / desired ? "█" : "░";

  std::vector<std::string> lines =
      absl::StrSplit(Explanation(*latest_, now, style_), '\n', absl::SkipEmpty());
  // Lines that scroll off the top of the terminal cannot be redrawn.
  lines.resize(std::min<size_t>(lines.size(), std::max(0, TerminalRows() - 4)));
  std::string view = absl::StrCat(
      "\n  ", bar, bar.empty() ? "" : "  ",
      style_.Dim(JoinPresent(
          {"waiting for " + FormatRoundedDuration(now - started_),
           latest_->verdicts_size() == 1 ? TimeLeft(latest_->verdicts(0).estimated_finish(), now)
                                         : ""},
          ", ")),
      "\n");
  for (const std::string& line : lines) absl::StrAppend(&view, line, "\n");
  return view;
}

void ProgressView::Draw(const std::string& lines) {
  std::string out = live_rows_ > 0 ? absl::StrCat("\x1b[", live_rows_, "A\r\x1b[J", lines) : lines;
  const std::string view = LiveView();
  live_rows_ = std::count(view.begin(), view.end(), '\n');
  // With wrapping off, each line of the view takes one row.
  if (!view.empty()) absl::StrAppend(&out, "\x1b[?7l", view, "\x1b[?7h");
  if (!lines.empty()) last_printed_ = absl::Now();
  if (!out.empty()) Print(out);
}

}  // namespace rollcall::cli
