#include "services/server/dashboard/assets.h"

#include <absl/algorithm/container.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

namespace rollcall {
namespace {

using Pair = std::pair<absl::string_view, absl::string_view>;

constexpr Pair kAssets[] = {
#include "dashboard_assets.inc"
};
constexpr Pair kContentTypes[] = {{".html", "text/html; charset=utf-8"},
                                  {".css", "text/css; charset=utf-8"},
                                  {".js", "text/javascript; charset=utf-8"},
                                  {".svg", "image/svg+xml"}};
constexpr absl::string_view kViewRoutes[] = {"/",    "/pool",    "/upgrade", "/cluster",
                                             "/lag", "/sources", "/reports"};

}  // namespace

std::optional<WebReply> FindAsset(const std::string& path) {
  const absl::string_view name =
      absl::c_linear_search(kViewRoutes, path) ? "index.html" : absl::StripPrefix(path, "/page/");
  for (const auto& [file, contents] : kAssets) {
    for (const auto& [suffix, type] : kContentTypes) {
      if (file == name && absl::EndsWith(file, suffix))
        return WebReply{200, std::string(contents), std::string(type)};
    }
  }
  return std::nullopt;
}

}  // namespace rollcall
