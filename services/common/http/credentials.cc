#include "services/common/http/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "services/common/files.h"
#include "services/common/json.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"

namespace rollcall {

std::string EncodeForm(const Form& form) {
  return absl::StrJoin(form, "&", [](std::string* out, const auto& field) {
    absl::StrAppend(out, UrlEscape(field.first), "=", UrlEscape(field.second));
  });
}

std::string WithoutSecrets(absl::string_view message, const std::vector<std::string>& secrets) {
  std::string text(message);
  for (const std::string& secret : secrets)
    absl::StrReplaceAll({{secret, "(secret)"}, {UrlEscape(secret), "(secret)"}}, &text);
  return Excerpt(text);
}

bool IsTransient(int http_status) {
  return http_status >= 500 || http_status == 429 || http_status == 408;
}

absl::StatusOr<std::string> ReadTokenFile(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (text.ok()) return std::string(absl::StripAsciiWhitespace(*text));
  return absl::UnauthenticatedError(
      absl::StrCat("cannot read the token in ", path, ": ", text.status().message()));
}

absl::StatusOr<AccessToken> ReadTokenReply(const HttpResponse& response,
                                           const std::vector<std::string>& secrets) {
  JsonParser parser;
  const Json reply = parser.Parse(response.body).value_or(Json());
  AccessToken token{reply["access_token"].String(), absl::Seconds(reply["expires_in"].Int())};
  if (token.lifetime <= absl::ZeroDuration()) token.lifetime = kAssumedLifetime;
  if (response.status == 200 && !token.value.empty()) return token;

  const std::string error = reply["error"].String();
  const bool transient = IsTransient(response.status) || error == "internal_failure" ||
                         error == "server_error" || error == "temporarily_unavailable";
  return absl::Status(
      transient ? absl::StatusCode::kUnavailable : absl::StatusCode::kUnauthenticated,
      WithoutSecrets(absl::StrCat("the access token request failed: HTTP ", response.status, " ",
                                  error, " ", reply["error_description"].String()),
                     secrets));
}

absl::StatusOr<AccessToken> RequestToken(HttpClient& http, const std::string& url, const Form& form,
                                         std::vector<std::string> headers) {
  const HttpRequest request{.url = url,
                            .headers = std::move(headers),
                            .body = EncodeForm(form),
                            .timeout = absl::Seconds(20)};
  ASSIGN_OR_RETURN(const HttpResponse response, http.Send(request, {}));
  std::vector<std::string> secrets;
  for (const auto& [name, value] : form) {
    if (name.ends_with("secret") || name.ends_with("assertion") || name.ends_with("token"))
      secrets.push_back(value);
  }
  return ReadTokenReply(response, secrets);
}

}  // namespace rollcall
