// Slack shows a message's blocks, and Mattermost its text.

#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "services/common/text.h"
#include "services/common/times.h"
#include "services/server/notify/alerts.h"
#include "services/server/notify/payloads.h"

namespace rollcall {
namespace {

// These keep a block within Slack's 3,000 characters, and the text within Mattermost's 16,383.
constexpr size_t kMaxLineBytes = 400;
constexpr size_t kMaxSummaryLineBytes = 160;
constexpr size_t kMaxBlockBytes = 3000;
constexpr size_t kMaxTextBytes = 14'000;
constexpr size_t kMaxListed = 20;

// A code span, in which neither chat formats anything. A zero-width space also keeps Slack, which
// still finds mentions and links there, from doing so.
std::string Literal(absl::string_view text, size_t max_bytes = kMaxLineBytes) {
  const std::string line = Excerpt(Printable(text), max_bytes);
  if (line.empty()) return "";
  return absl::StrCat("`",
                      absl::StrReplaceAll(line, {{"`", "'"},
                                                 {"&", "&amp;"},
                                                 {"<", "&lt;"},
                                                 {">", "&gt;"},
                                                 {"@", "@\u200b"},
                                                 {"://", ":\u200b//"}}),
                      "`");
}

std::string Link(const v1::Notification& notification, absl::string_view text) {
  if (notification.url().empty()) return "";
  return absl::StrCat(" <", absl::StrReplaceAll(notification.url(), {{"&", "&amp;"}}), "|", text,
                      ">");
}

absl::string_view EmojiOf(const v1::Notification& notification) {
  const std::string& event = notification.event();
  if (event == events::kRecovered && notification.state() > v1::PROGRESSING) return ":warning:";
  if (event == events::kRecovered || event == events::kRolloutFinished) return ":white_check_mark:";
  if (event == events::kRolloutStarted || event == events::kTest) return ":information_source:";
  return event == events::kHeld || event == events::kSupportEnding ? ":warning:" : ":red_circle:";
}

std::string Headline(const v1::Notification& notification, size_t max_bytes) {
  return absl::StrCat(EmojiOf(notification), " ", Literal(notification.cluster(), max_bytes), " ",
                      Literal(notification.summary(), max_bytes));
}

std::string TimeOf(const v1::Notification& notification) {
  return absl::FormatTime("%Y-%m-%d %H:%M UTC", FromProto(notification.time()),
                          absl::UTCTimeZone());
}

std::vector<std::string> CauseLines(const v1::Notification& notification) {
  if (notification.event() == events::kRecovered) return {};
  return absl::StrSplit(notification.cause(), '\n', absl::SkipWhitespace());
}

std::vector<std::string> LinesOf(const v1::Notification& notification) {
  std::vector<std::string> lines = {Headline(notification, kMaxLineBytes)};
  for (const std::string& line : CauseLines(notification))
    lines.push_back((lines.size() == 1 ? "Cause: " : "") + Literal(line));
  if (!notification.hint().empty()) lines.push_back("Next: " + Literal(notification.hint()));
  lines.push_back(TimeOf(notification) + Link(notification, "Open in Rollcall"));
  return lines;
}

// "3 stalled with `PDB_ALLOWS_NONE`, 1 recovered", most frequent first.
std::string CountsOf(absl::Span<const v1::Notification> notifications) {
  std::map<std::string, int> by_name;
  for (const v1::Notification& each : notifications) {
    const bool has_code = !each.code().empty() && each.event() != events::kRecovered;
    ++by_name[each.event() + (has_code ? " with " + Literal(each.code()) : "")];
  }
  std::vector<std::pair<std::string, int>> counts(by_name.begin(), by_name.end());
  absl::c_stable_sort(counts, [](const auto& a, const auto& b) { return a.second > b.second; });
  return absl::StrJoin(counts, ", ", [](std::string* out, const auto& count) {
    absl::StrAppend(out, count.second, " ", count.first);
  });
}

// The last news of each condition, with those that still hold first.
std::vector<const v1::Notification*> ByUrgency(absl::Span<const v1::Notification> notifications) {
  std::vector<const v1::Notification*> latest;
  std::set<std::pair<std::string, std::string>> seen;
  for (size_t i = notifications.size(); i > 0; --i) {
    const v1::Notification& each = notifications[i - 1];
    const std::string& event = each.resolves().empty() ? each.event() : each.resolves();
    if (seen.emplace(Alerts::KeyOf(each.object()), event).second) latest.push_back(&each);
  }
  absl::c_reverse(latest);
  absl::c_stable_partition(latest, [](const v1::Notification* each) {
    return absl::c_linear_search(events::kConditions, each->event()) ||
           each->event() == events::kWaitFailed;
  });
  return latest;
}

std::vector<std::string> SummaryLines(absl::Span<const v1::Notification> notifications) {
  std::vector<std::string> lines = {absl::StrCat(notifications.size(), " events since ",
                                                 TimeOf(notifications[0]), ": ",
                                                 CountsOf(notifications))};
  const std::vector<const v1::Notification*> latest = ByUrgency(notifications);
  size_t listed = 0;
  for (size_t bytes = 0; listed < std::min(latest.size(), kMaxListed); ++listed) {
    const v1::Notification& each = *latest[listed];
    std::string line = Headline(each, kMaxSummaryLineBytes);
    // The provider's own words say the most.
    if (const std::vector<std::string> cause = CauseLines(each); !cause.empty())
      absl::StrAppend(&line, " ",
                      Literal(cause[std::min<size_t>(1, cause.size() - 1)], kMaxSummaryLineBytes));
    line += Link(each, "Open");
    if ((bytes += line.size()) > kMaxTextBytes) break;
    lines.push_back(std::move(line));
  }
  if (listed < latest.size()) {
    lines.push_back(
        absl::StrCat("And ", latest.size() - listed,
                     " more. `rollcall status --state STALLED,HELD` lists what is stuck now."));
  }
  return lines;
}

}  // namespace

HttpRequest SlackRequest(const Route& route, absl::Span<const v1::Notification> notifications) {
  const std::vector<std::string> lines =
      notifications.size() == 1 ? LinesOf(notifications[0]) : SummaryLines(notifications);
  std::vector<std::string> sections;
  for (const std::string& line : lines) {
    if (sections.empty() || sections.back().size() + line.size() >= kMaxBlockBytes) {
      sections.push_back(Excerpt(line, kMaxBlockBytes));
    } else {
      absl::StrAppend(&sections.back(), "\n", line);
    }
  }
  nlohmann::json body = {
      {"text", absl::StrJoin(lines, "\n")}, {"unfurl_links", false}, {"unfurl_media", false}};
  for (const std::string& section : sections) {
    body["blocks"].push_back(
        {{"type", "section"},
         {"text", {{"type", "mrkdwn"}, {"text", section}, {"verbatim", true}}}});
  }
  return {.url = route.url, .headers = {"Content-Type: application/json"}, .body = body.dump()};
}

}  // namespace rollcall
