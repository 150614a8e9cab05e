#pragma once

// Graphs of kernels across streams, with a bound on their finish time.

#include <sluice/dag/task_graph.hpp>
#include <sluice/resources.hpp>
