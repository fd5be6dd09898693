#pragma once

// The fleet that ingest and reads are measured on: 100 sources, each with 50 pools of 20.

#include "tests/bench/object_template.h"
#include "tests/bench/streams.h"
#include "tests/support/test_service.h"

namespace rollcall::bench {

inline constexpr int kSources = 100;
inline constexpr int kPoolsInSource = 50;
inline constexpr int kPoolSize = 20;

// Stores every cluster and pool, without machines.
void SendPools(const ObjectTemplate& object_template, FakeCollectors& collectors);

// One batch, with all the machines of a source at one stage.
std::vector<v1::Record> Wave(const ObjectTemplate& object_template, int source, int stage);

// Throws unless a real `rollcall wait` finds the first pool ready.
void AwaitFirstPool(const testing::TestService& service);

}  // namespace rollcall::bench
