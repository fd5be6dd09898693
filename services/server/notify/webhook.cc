

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "services/common/proto_json.h"
#include "services/common/times.h"
#include "services/fleet/records.h"
#include "services/server/notify/payloads.h"

namespace rollcall {
namespace {

std::string HexHmacSha256(const std::string& key, const std::string& text) {
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(),
       reinterpret_cast<unsigned char*>(mac.data()), nullptr);
  return absl::BytesToHexString(mac);
}

}  // namespace

HttpRequest WebhookRequest(const Route& route, const v1::Notification& notification) {
  const v1::ObjectRef& object = notification.object();
  nlohmann::json event = {
      {"specversion", "1.0"},
      {"id", notification.id()},
      {"source", "/rollcall/sources/" + UrlEscape(object.source())},
      {"type", "rollcall.v1." + notification.event()},
      {"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", FromProto(notification.time()),
                                absl::UTCTimeZone())},
      {"datacontenttype", "application/json"},
      {"data", nlohmann::json::parse(ToJson(notification))}};
  if (!object.kind().empty()) event["subject"] = ShortName(object.kind(), object.name());
  HttpRequest request{.url = route.url,
                      .headers = {"Content-Type: application/cloudevents+json; charset=utf-8"},
                      .body = event.dump()};
  if (!route.secret.empty())
    request.headers.push_back("X-Rollcall-Signature: sha256=" +
                              HexHmacSha256(route.secret, *request.body));
  return request;
}

}  // namespace rollcall
