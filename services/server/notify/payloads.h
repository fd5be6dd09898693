#pragma once

// What each type of receiver is sent. docs/reference/notifications.md has the formats.

#include <absl/time/time.h>
#include <absl/types/span.h>

#include "rollcall/v1/notification.pb.h"
#include "services/common/http/client.h"
#include "services/server/notify/routes_file.h"

namespace rollcall {

// One message, or a summary of several. Text from clusters cannot mention, link or format.
HttpRequest SlackRequest(const Route& route, absl::Span<const v1::Notification> notifications);

// A CloudEvent in structured mode.
HttpRequest WebhookRequest(const Route& route, const v1::Notification& notification);

// Firing and resolved alerts. A firing one lasts for an hour from `now`, unless it is sent again.
HttpRequest AlertmanagerRequest(const Route& route,
                                absl::Span<const v1::Notification> notifications, absl::Time now);

}  // namespace rollcall
