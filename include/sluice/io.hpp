#pragma once

// Files and pipes as bindings, and a progress bar.

#include <sluice/io/file_sink.hpp>
#include <sluice/io/file_source.hpp>
#include <sluice/io/progress_bar.hpp>
