#pragma once

#include <sluice/pipeline.hpp>

struct values : sluice::buffer<float> {};

sluice::pipeline<sluice::inputs<values>, sluice::outputs<values>> make_doubler();
