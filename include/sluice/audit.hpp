#pragma once

// Checks what stages and tasks do against what they declare. sluice.hpp leaves it out.

#include <sluice/audit/audit.hpp>
#include <sluice/dag.hpp>
#include <sluice/pipeline.hpp>
