#pragma once

#include <memory>

#include "clients/local/playback.h"
#include "rollcall/client.h"

namespace rollcall {

// A client that reads files. A wait reports each change, but its outcome is decided at the end of
// the input, because a recording starts with the READY state from before its rollout.
std::unique_ptr<Client> NewFileClient(std::unique_ptr<Playback> playback,
                                      const Providers& providers);

// A client for direct mode: it runs a collector and a service inside this process.
absl::StatusOr<std::unique_ptr<Client>> NewDirectClient(std::string source,
                                                        std::unique_ptr<Feed> feed,
                                                        const Providers& providers,
                                                        const Clock& clock);

}  // namespace rollcall
