#pragma once

// The file of `serve --notify`. docs/guides/notifications.md describes it.

#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "services/common/selector.h"

namespace rollcall {

// The names of events. They are in routes files, in messages and in the store.
namespace events {
inline constexpr const char* kStalled = "stalled";
inline constexpr const char* kHeld = "held";
inline constexpr const char* kMachineFailed = "machine-failed";
inline constexpr const char* kSourceSilent = "source-silent";
inline constexpr const char* kSupportEnding = "support-ending";
inline constexpr const char* kRecovered = "recovered";
inline constexpr const char* kRolloutStarted = "rollout-started";
inline constexpr const char* kRolloutFinished = "rollout-finished";
inline constexpr const char* kWaitFailed = "wait-failed";
inline constexpr const char* kTest = "test";

// These begin a condition, whose end is kRecovered.
inline constexpr const char* kConditions[] = {kStalled, kHeld, kMachineFailed, kSourceSilent,
                                              kSupportEnding};
}  // namespace events

// Which events go to which receiver.
struct Route {
  enum class Type { kSlack, kWebhook, kAlertmanager };

  std::string name;
  Type type = Type::kWebhook;
  std::string url;     // A secret, like the next. Neither may be logged or stored.
  std::string secret;  // Signs a webhook's body, unless it is empty.
  std::string ca;      // PEM text that replaces the system's CAs, unless it is empty.
  std::set<std::string> events;
  std::string source;
  std::string ns;
  std::string selector_text;
  Selector selector;

  bool Wants(const std::string& event) const { return events.contains(event); }
  bool operator==(const Route& other) const;
};

// Reads the routes, and the files that they name. Errors quote no URL or secret.
absl::StatusOr<std::vector<Route>> ReadRoutes(const std::string& path);

// Validates --external-url, and returns it without a trailing slash. It may be empty.
absl::StatusOr<std::string> ParseExternalUrl(const std::string& text);

}  // namespace rollcall
