#pragma once

// Files and pipes as bindings, and a progress bar.

#include <sluice/pipeline/progress_bar.hpp>
#include <sluice/view/file_sink.hpp>
#include <sluice/view/file_source.hpp>
