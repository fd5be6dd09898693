#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "services/common/times.h"
#include "services/server/notify/payloads.h"

namespace rollcall {
namespace {

constexpr absl::string_view kAlertsPath = "/api/v2/alerts";

// A condition outlasts a restart of the service. An event lasts for Alertmanager's usual group
// interval and a little more, so that it is sent.
constexpr absl::Duration kConditionLifetime = absl::Hours(1);
constexpr absl::Duration kEventLifetime = absl::Minutes(10);

// "machine-failed" becomes "RollcallMachineFailed".
std::string AlertName(const std::string& event) {
  std::string name = "Rollcall";
  for (const absl::string_view word : absl::StrSplit(event, '-', absl::SkipEmpty()))
    absl::StrAppend(&name, absl::AsciiStrToUpper(word.substr(0, 1)), word.substr(1));
  return name;
}

std::string LabelName(std::string key) {
  absl::c_replace_if(
      key, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return "label_" + key;
}

std::string Format(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
}

nlohmann::json WithoutEmpty(std::map<std::string, std::string> values) {
  std::erase_if(values, [](const auto& value) { return value.second.empty(); });
  return values;
}

nlohmann::json AlertOf(const v1::Notification& notification, absl::Time now) {
  const bool is_resolved = notification.event() == events::kRecovered;
  const std::string& event = is_resolved ? notification.resolves() : notification.event();
  const bool is_condition = absl::c_linear_search(events::kConditions, event);
  const v1::ObjectRef& object = notification.object();
  std::map<std::string, std::string> labels = {
      {"alertname", AlertName(event)},
      {"severity", (is_condition && event != events::kHeld) || event == events::kWaitFailed
                       ? "warning"
                       : "info"},
      {"cluster", notification.cluster()},
      {"source", object.source()},
      {"pool_namespace", object.namespace_()},
      {"location", object.location()},
      {"group", object.group()},
      {"kind", object.kind()},
      {"name", object.name()},
      {"event_id", is_condition ? "" : notification.id()}};
  // Sorted, because two keys may have the same label name.
  for (const auto& [key, value] : std::map<std::string, std::string>(notification.labels().begin(),
                                                                     notification.labels().end()))
    labels[LabelName(key)] = value;

  const absl::Time start = std::min(FromProto(notification.since()), now);
  const absl::Time end = is_resolved ? std::clamp(FromProto(notification.time()), start, now)
                                     : now + (is_condition ? kConditionLifetime : kEventLifetime);
  nlohmann::json alert = {{"labels", WithoutEmpty(std::move(labels))},
                          {"annotations", WithoutEmpty({{"summary", notification.summary()},
                                                        {"description", notification.cause()},
                                                        {"code", notification.code()},
                                                        {"hint", notification.hint()},
                                                        {"dashboard_url", notification.url()}})},
                          {"startsAt", Format(start)},
                          {"endsAt", Format(end)}};
  if (!notification.url().empty()) alert["generatorURL"] = notification.url();
  return alert;
}

}  // namespace

HttpRequest AlertmanagerRequest(const Route& route,
                                absl::Span<const v1::Notification> notifications, absl::Time now) {
  nlohmann::json alerts = nlohmann::json::array();
  for (const v1::Notification& notification : notifications)
    alerts.push_back(AlertOf(notification, now));
  const absl::string_view base = absl::StripSuffix(absl::StripSuffix(route.url, "/"), kAlertsPath);
  return {.url = absl::StrCat(base, kAlertsPath),
          .headers = {"Content-Type: application/json"},
          .body = alerts.dump()};
}

}  // namespace rollcall
