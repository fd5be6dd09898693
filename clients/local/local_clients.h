#pragma once

#include <memory>

#include "clients/local/playback.h"
#include "rollcall/client.h"

namespace rollcall {

// Answers from files. A wait reports the changes along the way, and is decided at the end of the
// input: a recording begins with the finished state that came before its rollout.
std::unique_ptr<Client> NewFileClient(std::unique_ptr<Playback> playback,
                                      const Providers& providers);

// Answers from a live source, with a collector and a service inside this process.
absl::StatusOr<std::unique_ptr<Client>> NewDirectClient(std::string source,
                                                        std::unique_ptr<Feed> feed,
                                                        const Providers& providers,
                                                        const Clock& clock);

}  // namespace rollcall
