#pragma once

// Graphs of kernels across streams, with a bound on their finish time.

#include <sluice/detail/prologue.hpp>
#if defined(SLUICE_DETAIL_CAN_COMPILE)

#include <sluice/dag/task_graph.hpp>
#include <sluice/resources.hpp>

#endif
#include <sluice/detail/epilogue.hpp>
