#pragma once

#include <sluice/detail/plan/plan.hpp>
#include <sluice/loop/batch_entry.hpp>

#include <map>
#include <optional>
#include <string>

namespace SLUICE_NAMESPACE::detail {

struct batch_request {
    std::size_t id = 0;
    int length = 0; ///< The prompt's tokens and the committed ones, from which it can resume.
    int final_length = 0;
    std::string tokens{}; ///< Their bytes.
    int row = none;
    bool preempted = false; ///< By the user, and not yet resumed.
    std::optional<request_end> ended{};

    bool is_waiting() const noexcept { return row == none && !preempted && !ended; }
};

/// The unfinished requests. Each keeps its address, and no call's cost grows faster than the
/// logarithm of their number. A template, so that a file with no batch loop compiles no map.
template <class Request = batch_request>
class request_queue {
public:
    std::size_t add(Request request) {
        request.id = next_id_;
        waiting_.emplace_hint(waiting_.end(), next_id_, std::move(request));
        return next_id_++;
    }

    /// Null if it is over, or never was.
    Request* find(std::size_t id) noexcept {
        by_id& place = waiting_.contains(id) ? waiting_ : others_;
        const auto found = place.find(id);
        return found == place.end() || found->second.ended ? nullptr : &found->second;
    }

    Request* oldest_waiting() noexcept {
        return waiting_.empty() ? nullptr : &waiting_.begin()->second;
    }

    /// Call it after a change to what `is_waiting` depends on.
    void update(const Request& request) noexcept {
        const bool waits = request.is_waiting();
        (waits ? waiting_ : others_).insert((waits ? others_ : waiting_).extract(request.id));
    }

    /// For a request that has ended.
    void erase(std::size_t id) noexcept { others_.erase(id); }

private:
    using by_id = std::map<std::size_t, Request>;

    by_id waiting_;
    by_id others_;
    std::size_t next_id_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
