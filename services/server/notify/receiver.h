#pragma once

#include <absl/types/span.h>

#include "rollcall/v1/notification.pb.h"
#include "services/common/http/client.h"
#include "services/server/notify/routes_file.h"

namespace rollcall {

inline constexpr absl::Duration kDeliveryTimeout = absl::Seconds(10);

struct Delivery {
  // Its message has no part of the URL, and nothing that the receiver wrote. INVALID_ARGUMENT if
  // the receiver refused the message itself.
  absl::Status status;
  absl::Duration retry_after;  // What the receiver asked for, if anything.
};

// Sends one request to the route's receiver. A webhook takes exactly one notification.
Delivery Deliver(const Route& route, absl::Span<const v1::Notification> notifications,
                 absl::Time now, HttpClient& http);

}  // namespace rollcall
