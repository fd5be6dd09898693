#pragma once

#include "services/common/http/server.h"
#include "services/engine/service.h"
#include "services/server/auth/authorizer.h"

namespace rollcall {

// All that `serve --http` answers: the dashboard and its data, metrics and probes. It only reads,
// and its callers are readers as the API has them.
class DashboardHandler {
 public:
  struct Options {
    bool on_loopback = true;
    bool require_client_certificate = false;
  };

  DashboardHandler(Service& service, Authorizer& authorizer, Options options)
      : service_(service), authorizer_(authorizer), options_(options) {}

  // From any thread but the service's own.
  WebReply Answer(const WebRequest& request) const;

 private:
  absl::StatusOr<WebReply> AnswerReader(const WebRequest& request) const;
  absl::StatusOr<std::string> Call(const std::string& method, const std::string& json,
                                   const AccessScope& access) const;

  Service& service_;
  Authorizer& authorizer_;
  Options options_;
};

}  // namespace rollcall
