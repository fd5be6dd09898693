#include "services/providers/eks/client/sigv4.h"

#include <array>
#include <map>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

namespace rollcall::eks {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

const unsigned char* BytesOf(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string HexSha256(const std::string& text) {
  Digest digest;
  SHA256(BytesOf(text), text.size(), digest.data());
  return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
}

std::string Hmac(const std::string& key, const std::string& text) {
  Digest digest;
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), BytesOf(text), text.size(),
       digest.data(), nullptr);
  return {digest.begin(), digest.end()};
}

std::string CanonicalQuery(Form query) {
  for (auto& [name, value] : query) {
    name = UrlEscape(name);
    value = UrlEscape(value);
  }
  absl::c_sort(query);
  return absl::StrJoin(query, "&", absl::PairFormatter("="));
}

}  // namespace

std::vector<std::string> Sign(const RequestToSign& request, const Keys& keys,
                              const std::string& region, const std::string& service,
                              absl::Time now) {
  const std::string time = absl::FormatTime("%Y%m%dT%H%M%SZ", now, absl::UTCTimeZone());
  std::map<std::string, std::string> signed_headers = {{"host", request.host},
                                                       {"x-amz-date", time}};
  for (const auto& [name, value] : request.headers)
    absl::RemoveExtraAsciiWhitespace(&(signed_headers[absl::AsciiStrToLower(name)] = value));
  if (!keys.session_token.empty()) signed_headers["x-amz-security-token"] = keys.session_token;

  std::string lines;
  std::string names;
  std::vector<std::string> headers;
  for (const auto& [name, value] : signed_headers) {
    absl::StrAppend(&lines, name, ":", value, "\n");
    absl::StrAppend(&names, names.empty() ? "" : ";", name);
    headers.push_back(absl::StrCat(name, ": ", value));
  }
  const std::string canonical =
      absl::StrJoin({request.method, absl::StrReplaceAll(UrlEscape(request.path), {{"%2F", "/"}}),
                     CanonicalQuery(request.query), lines, names, HexSha256(request.body)},
                    "\n");

  const std::array<std::string, 4> scope_parts = {time.substr(0, 8), region, service,
                                                  "aws4_request"};
  const std::string scope = absl::StrJoin(scope_parts, "/");
  std::string key = "AWS4" + keys.secret;
  for (const std::string& part : scope_parts) key = Hmac(key, part);
  const std::string signature =
      Hmac(key, absl::StrCat("AWS4-HMAC-SHA256\n", time, "\n", scope, "\n", HexSha256(canonical)));
  headers.push_back(absl::StrCat("Authorization: AWS4-HMAC-SHA256 Credential=", keys.id, "/", scope,
                                 ", SignedHeaders=", names,
                                 ", Signature=", absl::BytesToHexString(signature)));
  return headers;
}

RequestToSign RequestTo(const std::string& url) {
  const Url parsed = Url::Parse(url).value_or(Url());
  const bool is_default_port = parsed.port == (parsed.scheme == "https" ? "443" : "80");
  return {.host = is_default_port ? parsed.host : parsed.Authority(), .path = parsed.rest};
}

}  // namespace rollcall::eks
