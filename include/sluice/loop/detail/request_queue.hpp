#pragma once

#include <sluice/detail/plan/plan.hpp>
#include <sluice/detail/support/list.hpp>
#include <sluice/loop/batch_entry.hpp>

#include <algorithm>
#include <cstring>
#include <memory>

namespace SLUICE_NAMESPACE::detail {

struct batch_request {
    std::size_t id = 0;
    int length = 0; ///< The prompt's tokens and the committed ones, from which it can resume.
    int final_length = 0;
    list<char> tokens{};
    int row = none;
    bool held_back = false; ///< Preempted by the user, and not yet resumed.
    bool ended = false;
    request_end why = request_end::stopped;

    bool waiting() const noexcept { return row == none && !held_back && !ended; }

    void append(const void* first, int count, int token_bytes) {
        tokens.resize((length + count) * token_bytes);
        std::memcpy(&tokens[length * token_bytes], first,
                    static_cast<std::size_t>(count) * static_cast<std::size_t>(token_bytes));
        length += count;
    }
};

/// The unfinished requests, oldest first. Each keeps its address.
class request_queue {
public:
    std::size_t add(batch_request request) {
        request.id = next_id_;
        requests_.push_back(std::make_unique<batch_request>(std::move(request)));
        return next_id_++;
    }

    /// Null if it is over, or never was.
    batch_request* find(std::size_t id) const noexcept {
        const int at = place_of(id);
        if (at == requests_.size() || requests_[at]->id != id || requests_[at]->ended)
            return nullptr;
        return requests_[at].get();
    }

    batch_request* oldest_waiting() const noexcept {
        for (const std::unique_ptr<batch_request>& each : requests_)
            if (each->waiting()) return each.get();
        return nullptr;
    }

    void erase(std::size_t id) {
        for (int i = place_of(id) + 1; i < requests_.size(); ++i)
            requests_[i - 1] = std::move(requests_[i]);
        requests_.resize(requests_.size() - 1);
    }

private:
    int place_of(std::size_t id) const noexcept {
        const auto is_older = [id](const std::unique_ptr<batch_request>& each) {
            return each->id < id;
        };
        return static_cast<int>(std::partition_point(requests_.begin(), requests_.end(), is_older) -
                                requests_.begin());
    }

    list<std::unique_ptr<batch_request>> requests_;
    std::size_t next_id_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
