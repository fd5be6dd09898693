#include "services/providers/common/server_version.h"

#include <absl/strings/str_cat.h>

#include "common/node.pb.h"
#include "services/common/json.h"
#include "services/common/text.h"

namespace rollcall::nodes {

v1::Record ServerVersionRecord(const std::string& version) {
  v1::Record record;
  record.set_group(std::string(kServerVersion.group));
  record.set_kind(std::string(kServerVersion.name));
  record.set_name("api-server");
  record.set_uid(ShortName(record));
  record.set_category(v1::Record::CATEGORY_SUPPORTING);
  ServerVersion payload;
  payload.set_version(Excerpt(version, 100));
  record.set_payload(payload.SerializeAsString());
  return record;
}

std::string ServerVersionOf(View& view) {
  if (!view.IsAvailable(kServerVersion, "")) return "";
  const View::Objects found = view.All(kServerVersion, "");
  return found.empty() ? "" : found[0]->As<ServerVersion>().version();
}

std::string PeekServerVersion(View& view) {
  const View::Objects found = view.PeekAt(keys::OfKind(kServerVersion));
  return found.empty() ? "" : found[0]->As<ServerVersion>().version();
}

std::string ServerVersionObject(const std::string& version) {
  return absl::StrCat(R"({"apiVersion":")", kServerVersion.group, R"(/v1","kind":")",
                      kServerVersion.name, R"(","metadata":{"name":"api-server"},"gitVersion":)",
                      JsonQuote(version), "}");
}

}  // namespace rollcall::nodes
