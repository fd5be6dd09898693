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

constexpr const char* kGroups = R"({"kind": "APIGroupList", "groups": [
    {"name": "cluster.x-k8s.io", "preferredVersion": {"version": "v1beta2"}}]})";

std::string PluralOf(const std::string& kind) { return absl::AsciiStrToLower(kind) + "s"; }

std::string Resources() {
  json resources;
  for (const char* kind : {"Cluster", "MachineDeployment", "MachineSet", "Machine"}) {
    resources.push_back({{"name", PluralOf(kind)},
                         {"kind", kind},
                         {"namespaced", true},
                         {"verbs", {"list", "watch"}}});
  }
  return json{{"resources", resources}}.dump();
}

}  // namespace

struct LaggingApi::State {
  struct Event {
    std::string plural;
    std::string line;
    absl::Time due;
  };
  using Stored = std::pair<json, json>;  // As it was given, and as it is served.

  json AddEvent(const char* type, json object) {
    const std::string version = std::to_string(events.size() + 1);
    object["metadata"]["resourceVersion"] = object["metadata"]["labels"][kVersionLabel] = version;
    events.push_back({PluralOf(object["kind"]),
                      json{{"type", type}, {"object", object}}.dump() + "\n",
                      absl::Now() + absl::Milliseconds(50 + random() % 280)});
    return object;
  }

  std::string List(const std::string& ns, const std::string& plural) {
    absl::MutexLock lock(&mutex);
    json items = json::array();
    for (const auto& [name, objects] : namespaces) {
      if (!ns.empty() && name != ns) continue;
      for (const auto& [uid, object] : objects) {
        if (PluralOf(object.second["kind"]) == plural) items.push_back(object.second);
      }
    }
    return json{{"metadata", {{"resourceVersion", std::to_string(events.size())}}},
                {"items", items}}
        .dump();
  }

  std::string TakeDue(const std::string& plural, size_t& position) {
    absl::MutexLock lock(&mutex);
    std::string lines;
    for (; position < events.size() && events[position].due <= absl::Now(); ++position) {
      if (events[position].plural == plural) lines += events[position].line;
    }
    return lines;
  }

  void Answer(const httplib::Request& request, httplib::Response& response) {
    const std::string plural = request.matches[2];
    if (!request.has_param("watch"))
      return response.set_content(List(request.matches[1], plural), "application/json");
    size_t position = std::stoul(request.get_param_value("resourceVersion"));
    // httplib would compress JSON, and hold the last events back in its compressor.
    response.set_chunked_content_provider(
        "application/octet-stream",
        [this, plural, position](size_t /*sent*/, httplib::DataSink& sink) mutable {
          absl::SleepFor(absl::Milliseconds(20));
          const std::string lines = TakeDue(plural, position);
          return !stopping &&
                 (lines.empty() ? sink.is_writable() : sink.write(lines.data(), lines.size()));
        });
  }

  httplib::Server server;
  int port = 0;
  std::thread thread;
  std::atomic<bool> stopping = false;
  absl::Mutex mutex;
  std::mt19937 random;
  std::vector<Event> events;  // The first has version 1.
  std::map<std::string, std::map<std::string, Stored>> namespaces;
};

LaggingApi::LaggingApi(unsigned seed) : state_(std::make_unique<State>()) {
  state_->random.seed(seed);
  httplib::Server& server = state_->server;
  const std::map<std::string, std::string> fixed = {
      {"/apis", kGroups},
      {"/api/v1", "{}"},
      {"/version", R"({"gitVersion": "v1.33.0"})"},
      {"/apis/cluster.x-k8s.io/v1beta2", Resources()}};
  for (const auto& [path, body] : fixed) {
    server.Get(path,
               [text = body](const httplib::Request& /*request*/, httplib::Response& response) {
                 response.set_content(text, "application/json");
               });
  }
  server.Get(R"(/apis/cluster.x-k8s.io/v1beta2/(?:namespaces/([^/]+)/)?(\w+))",
             [this](const httplib::Request& request, httplib::Response& response) {
               state_->Answer(request, response);
             });
  server.new_task_queue = [] { return new httplib::ThreadPool(32); };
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
  auto& present = state_->namespaces[objects.ns()];
  auto before = std::exchange(present, {});
  for (const json& object : objects.all()) {
    const std::string uid = object["metadata"]["uid"];
    auto old = before.extract(uid);
    if (old && old.mapped().first == object) {
      present.insert(std::move(old));
    } else {
      present[uid] = {object, state_->AddEvent(old ? "MODIFIED" : "ADDED", object)};
    }
  }
  for (const auto& [uid, gone] : before) state_->AddEvent("DELETED", gone.first);
}

}  // namespace rollcall::testing
