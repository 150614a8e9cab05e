#pragma once

// Traces of runs, their reports and pictures, and printed plans.

#include <sluice/trace/plan_listing.hpp>
#include <sluice/trace/trace.hpp>
