#pragma once

#include <sluice/detail/support/list.hpp>
#include <sluice/resource/stream.hpp>

#include <optional>

namespace SLUICE_NAMESPACE::detail {

using stream_list = list<std::optional<stream_ref>>;

} // namespace SLUICE_NAMESPACE::detail
