#include "services/providers/common/events.h"

#include <absl/strings/str_cat.h>

#include "services/common/text.h"

namespace rollcall {

KindInfo EventKind() {
  return {
      .name = std::string(kEvent.name), .plural = "events", .versions = {"v1"}, .is_target = false};
}

std::string EventKey(absl::string_view kind, absl::string_view ns, absl::string_view name) {
  return absl::StrCat(kind, "/", ns, "/", name);
}

void ReadEvent(const Json& object, v1::Record& record) {
  const Json involved = object["involvedObject"];
  Event event;
  event.set_reason(object["reason"].String());
  event.set_message(Excerpt(object["message"].String(), 2000));
  event.set_about(involved["uid"].String());
  event.set_time(std::max({object["lastTimestamp"].Seconds(), object["eventTime"].Seconds(),
                           object["series"]["lastObservedTime"].Seconds()}));
  if (event.time() == 0) event.set_time(record.created());
  record.set_alias(EventKey(involved["kind"].String(), involved["namespace"].String(),
                            involved["name"].String()));
  record.set_payload(event.SerializeAsString());
}

}  // namespace rollcall
