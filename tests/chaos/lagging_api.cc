#include "tests/chaos/lagging_api.h"

#include <atomic>
#include <random>
#include <thread>

#include <absl/strings/ascii.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <httplib.h>

#include "tests/support/environment.h"

namespace rollcall::testing {
namespace {

std::string PluralOf(const std::string& kind) {
  return absl::AsciiStrToLower(kind) + (kind.ends_with('s') ? "es" : "s");
}

std::string ResourceOf(const json& object) {
  return object["apiVersion"].get<std::string>() + "/" + PluralOf(object["kind"]);
}

}  // namespace

struct LaggingApi::State {
  struct Event {
    std::string resource;
    std::string line;
    absl::Time due;
  };
  using Stored = std::pair<json, json>;  // As it was given, and as it is served.

  json AddEvent(const char* type, json object) {
    object["metadata"]["resourceVersion"] = std::to_string(events.size() + 1);
    object["metadata"]["labels"][kVersionLabel] = std::to_string(++writes);
    events.push_back({ResourceOf(object), json{{"type", type}, {"object", object}}.dump() + "\n",
                      absl::Now() + absl::Milliseconds(50 + random() % 280)});
    resources[object["apiVersion"]][object["kind"]] = object["metadata"].contains("namespace");
    return object;
  }

  void Replace(const Snapshot& objects) {
    auto& present = namespaces[objects.ns()];
    auto before = std::exchange(present, {});
    for (const json& object : objects.all()) {
      const std::string uid = object["metadata"]["uid"];
      auto old = before.extract(uid);
      if (old && old.mapped().first == object) {
        present.insert(std::move(old));
      } else {
        present[uid] = {object, AddEvent(old ? "MODIFIED" : "ADDED", object)};
      }
    }
    for (const auto& [uid, gone] : before) AddEvent("DELETED", gone.first);
  }

  json Groups() const {
    std::map<std::string, json> versions;
    for (const auto& [version, kinds] : resources) {
      if (const size_t slash = version.find('/'); slash != std::string::npos)
        versions[version.substr(0, slash)].push_back({{"version", version.substr(slash + 1)}});
    }
    json groups;
    for (const auto& [name, served] : versions)
      groups.push_back({{"name", name}, {"versions", served}});
    return {{"kind", "APIGroupList"}, {"groups", groups}};
  }

  json Resources(const std::string& version) {
    json list = json::array();
    for (const auto& [kind, namespaced] : resources[version]) {
      list.push_back({{"name", PluralOf(kind)},
                      {"kind", kind},
                      {"namespaced", namespaced},
                      {"verbs", {"list", "watch"}}});
    }
    return {{"resources", list}};
  }

  json List(const std::string& ns, const std::string& resource) const {
    json items = json::array();
    for (const auto& [name, objects] : namespaces) {
      if (!ns.empty() && name != ns) continue;
      for (const auto& [uid, object] : objects) {
        if (ResourceOf(object.second) == resource) items.push_back(object.second);
      }
    }
    return {{"metadata", {{"resourceVersion", std::to_string(events.size())}}}, {"items", items}};
  }

  // Returns nothing once the watch has been cut.
  std::optional<std::string> TakeDue(const std::string& resource, int cuts_before,
                                     size_t& position) {
    absl::MutexLock lock(&mutex);
    if (cuts != cuts_before) return std::nullopt;
    std::string lines;
    for (; position < events.size() && events[position].due <= absl::Now(); ++position) {
      if (events[position].resource == resource) lines += events[position].line;
    }
    return lines;
  }

  void Answer(const httplib::Request& request, httplib::Response& response) {
    absl::MutexLock lock(&mutex);
    const auto reply = [&response](const json& body) {
      response.set_content(body.dump(), "application/json");
    };
    const std::string version = request.matches[1];
    const std::string plural = request.matches[3];
    const std::string resource = version + "/" + plural;
    if (version.empty()) return reply(Groups());
    if (plural.empty()) return reply(Resources(version));
    if (absl::Now() < forbidden_until[plural]) {
      response.status = 403;
      return;
    }
    if (!request.has_param("watch")) return reply(List(request.matches[2], resource));
    size_t position = std::stoul(request.get_param_value("resourceVersion"));
    // httplib would compress JSON, and hold the last events back in its compressor.
    response.set_chunked_content_provider(
        "application/octet-stream", [this, resource, position, cuts_before = cuts](
                                        size_t /*sent*/, httplib::DataSink& sink) mutable {
          absl::SleepFor(absl::Milliseconds(20));
          const std::optional<std::string> lines = TakeDue(resource, cuts_before, position);
          return !stopping && lines &&
                 (lines->empty() ? sink.is_writable() : sink.write(lines->data(), lines->size()));
        });
  }

  httplib::Server server;
  int port = 0;
  std::thread thread;
  std::atomic<bool> stopping = false;
  absl::Mutex mutex;
  std::mt19937 random;
  int writes = 0;
  size_t renumbered = 0;
  int cuts = 0;
  std::map<std::string, absl::Time> forbidden_until;
  std::map<std::string, std::map<std::string, bool>> resources;  // Whether each kind is namespaced.
  std::vector<Event> events;                                     // The first has version 1.
  std::map<std::string, std::map<std::string, Stored>> namespaces;
};

LaggingApi::LaggingApi(unsigned seed) : state_(std::make_unique<State>()) {
  state_->random.seed(seed);
  httplib::Server& server = state_->server;
  server.Get("/version", [](const httplib::Request& /*request*/, httplib::Response& response) {
    response.set_content(R"({"gitVersion": "v1.31.4"})", "application/json");
  });
  server.Get(R"(/apis?(?:/(v1|[^/]+\.[^/]+/[^/]+)(?:/(?:namespaces/([^/]+)/)?(\w+))?)?)",
             [this](const httplib::Request& request, httplib::Response& response) {
               state_->Answer(request, response);
             });
  server.new_task_queue = [] { return new httplib::ThreadPool(64); };
  server.set_keep_alive_max_count(1);
  server.set_tcp_nodelay(true);
  state_->port = server.bind_to_any_port("127.0.0.1");
  state_->thread = std::thread([&server] { server.listen_after_bind(); });
  Eventually([&server] { return server.is_running(); });
}

LaggingApi::~LaggingApi() {
  state_->stopping = true;
  state_->server.stop();
  state_->thread.join();
}

std::string LaggingApi::url() const { return "http://127.0.0.1:" + std::to_string(state_->port); }

void LaggingApi::Publish(const Snapshot& objects) {
  absl::MutexLock lock(&state_->mutex);
  state_->Replace(objects);
}

void LaggingApi::Restore(const Snapshot& objects) {
  absl::MutexLock lock(&state_->mutex);
  const size_t restored =
      state_->events.size() - state_->random() % std::min<size_t>(30, state_->events.size());
  state_->Replace(objects);
  state_->events.resize(restored);
  // The other pools' controllers are taken to have redone their work at earlier versions.
  for (auto& [ns, stored] : state_->namespaces) {
    for (auto& [uid, object] : stored) {
      json& version = object.second["metadata"]["resourceVersion"];
      if (std::stoul(version.get<std::string>()) > restored)
        version = std::to_string(++state_->renumbered % restored + 1);
    }
  }
  ++state_->cuts;
}

void LaggingApi::CutWatches() {
  absl::MutexLock lock(&state_->mutex);
  ++state_->cuts;
}

void LaggingApi::Forbid(const std::string& plural, absl::Duration duration) {
  absl::MutexLock lock(&state_->mutex);
  state_->forbidden_until[plural] = absl::Now() + duration;
  ++state_->cuts;
}

}  // namespace rollcall::testing
