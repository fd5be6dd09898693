#pragma once

#include "services/common/http/server.h"
#include "services/engine/service.h"
#include "services/server/auth/authorizer.h"

namespace rollcall {

class Notifier;

// Handles every request to `serve --http`: the dashboard and its data, metrics and probes. It is
// read-only, and authorizes callers with the API's reader role.
class DashboardHandler {
 public:
  struct Options {
    bool on_loopback = true;
    bool require_client_certificate = false;
    std::string external_url;
    const Notifier* notifier = nullptr;  // Null without a routes file.
  };

  DashboardHandler(Service& service, Authorizer& authorizer, Options options)
      : service_(service), authorizer_(authorizer), options_(std::move(options)) {}

  // May be called from any thread except the engine thread.
  WebReply Handle(const WebRequest& request) const;

 private:
  absl::StatusOr<WebReply> HandleDataRequest(const WebRequest& request) const;
  absl::StatusOr<std::string> CallMethod(const std::string& method, const std::string& json,
                                         const AccessScope& access) const;

  Service& service_;
  Authorizer& authorizer_;
  Options options_;
};

}  // namespace rollcall
