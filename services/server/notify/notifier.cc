#include "services/server/notify/notifier.h"

#include <absl/algorithm/container.h>
#include <spdlog/spdlog.h>

#include "services/common/text.h"

namespace rollcall {
namespace {

constexpr absl::Duration kReloadInterval = absl::Seconds(1);

// A route that has left the file keeps its queue this long, in case that was a mistake, or another
// replica still has it.
constexpr absl::Duration kUnusedRouteLifetime = absl::Hours(1);
constexpr absl::Duration kCleanupInterval = absl::Minutes(1);

}  // namespace

class Notifier::RouteThread {
 public:
  RouteThread(Notifier& notifier, const Route& route)
      : notifier_(notifier),
        sender_(route, notifier.sources_, *notifier.store_, notifier.options_.holder,
                notifier.statistics().routes[route.name]) {
    // If this fails, the first step tries again and reports why.
    sender_.Acquire().IgnoreError();
    Publish();
    thread_ = std::thread([this] { Run(); });
  }

  ~RouteThread() {
    sender_.http().Close();
    thread_.join();
  }

  const Route& route() const { return sender_.route(); }

 private:
  void Run() {
    while (!sender_.http().closed()) {
      const absl::Duration idle = sender_.Step();
      Publish();
      sender_.http().Sleep(idle);
    }
    sender_.Release();
  }

  void Publish() {
    absl::MutexLock lock(&notifier_.mutex_);
    notifier_.statistics_.routes[route().name] = sender_.statistics();
  }

  Notifier& notifier_;
  RouteSender sender_;
  std::thread thread_;
};

Notifier::Notifier(Service& service, std::unique_ptr<RouteStore> store, Options options,
                   const std::vector<Route>& routes)
    : options_(std::move(options)),
      sources_{.history = {service.store(), service.providers(), service.clock(),
                           &service.support_dates()},
               .with_engine =
                   [&service](const std::function<void(const Engine&)>& task) {
                     service.PostAndWait([&task](const Engine& engine) {
                       task(engine);
                       return true;
                     });
                   },
               .external_url = options_.external_url},
      store_(std::move(store)) {
  Apply(routes);
  watcher_ = std::thread([this] { WatchFile(); });
}

Notifier::~Notifier() {
  stopping_.Notify();
  watcher_.join();
  threads_.clear();
}

NotifierStatistics Notifier::statistics() const {
  absl::MutexLock lock(&mutex_);
  return statistics_;
}

void Notifier::WatchFile() {
  const Clock& clock = sources_.history.clock;
  absl::Status last_error;
  absl::Duration next_cleanup = -absl::InfiniteDuration();
  while (!stopping_.WaitForNotificationWithTimeout(kReloadInterval)) {
    const absl::StatusOr<std::vector<Route>> routes = ReadRoutes(options_.routes_file);
    if (std::exchange(last_error, routes.status()) != routes.status() && !routes.ok())
      spdlog::warn("{}; the routes stay as they were", Printable(routes.status().message()));
    if (routes.ok()) Apply(*routes);
    {
      absl::MutexLock lock(&mutex_);
      statistics_.file_is_valid = routes.ok();
    }
    if (clock.Elapsed() < next_cleanup) continue;
    next_cleanup = clock.Elapsed() + kCleanupInterval;
    std::vector<std::string> names;
    names.reserve(threads_.size());
    for (const auto& [name, thread] : threads_) names.push_back(name);
    // The routes report a store that fails, and this is tried again.
    store_->DeleteUnused(names, clock.Now() - kUnusedRouteLifetime).IgnoreError();
  }
}

void Notifier::Apply(const std::vector<Route>& routes) {
  std::erase_if(threads_, [&routes](const auto& running) {
    return !absl::c_linear_search(routes, running.second->route());
  });
  for (const Route& route : routes) {
    if (threads_.contains(route.name)) continue;
    threads_[route.name] = std::make_unique<RouteThread>(*this, route);
    spdlog::info("route {} is loaded", route.name);
  }
  absl::MutexLock lock(&mutex_);
  std::erase_if(statistics_.routes,
                [this](const auto& route) { return !threads_.contains(route.first); });
}

}  // namespace rollcall
