#pragma once

// A run's arguments, with the types gone.

#include <sluice/engine/user_callback.hpp>
#include <sluice/pipeline/options.hpp>
#include <sluice/trace/detail/recorder.hpp>
#include <sluice/view/detail/strided_view.hpp>

namespace SLUICE_NAMESPACE::detail {

/// One binding. It owns a source or sink that was passed as a temporary.
struct endpoint {
    strided_range range{};
    std::shared_ptr<byte_source> source{};
    std::shared_ptr<byte_sink> sink{};
    std::size_t* written = nullptr; ///< Gets the number of elements given to an output.
    bool is_fed = false;            ///< A feed's user fills or empties the slot.

    bool is_range() const noexcept { return !source && !sink && !is_fed; }
};

struct progress_listener {
    std::shared_ptr<user_callback<void(const progress&)>> call;
};

struct run_arguments {
    list<endpoint> inputs{}; ///< In the order of the pipeline's type.
    list<endpoint> outputs{};
    list<native_event> after{};
    progress_listener on_progress{};
    recorder* trace = nullptr;

    std::size_t turns = 0;         ///< A schedule's, which has no items.
    bool count_as_overlap = false; ///< The tuner has replaced outputs that overlap inputs.
};

} // namespace SLUICE_NAMESPACE::detail
