#pragma once

#include "rollcall/replication.h"

namespace rollcall {

// Replication for a store that only this process writes. It holds every lease and has no peers.
// It has no state, so all engines may share it.
Replication& SingleNode();

}  // namespace rollcall
