#pragma once

// AWS Signature Version 4.

#include <string>
#include <vector>

#include <absl/time/time.h>

#include "services/common/http/credentials.h"

namespace rollcall::eks {

struct Keys {
  std::string id;
  std::string secret;
  std::string session_token;  // Empty for long-term keys.
};

struct RequestToSign {
  std::string method = "GET";
  std::string host;  // With its port, if that is not the scheme's default.
  std::string path;  // As it is sent.
  Form query;        // Not encoded.
  Form headers;      // To sign, apart from those that Sign() adds.
  std::string body;
};

// Returns the headers to send: `request.headers`, Host, the time, any session token, and
// Authorization.
std::vector<std::string> Sign(const RequestToSign& request, const Keys& keys,
                              const std::string& region, const std::string& service,
                              absl::Time now);

// Fills in the host and path of a request to `url`, which must be valid and have no query.
RequestToSign RequestTo(const std::string& url);

}  // namespace rollcall::eks
