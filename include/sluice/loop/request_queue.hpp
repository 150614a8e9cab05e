#pragma once

#include <sluice/loop/batch_entry.hpp>
#include <sluice/plan/plan.hpp>
#include <sluice/support/box.hpp>
#include <sluice/support/list.hpp>

#include <cstddef>
#include <cstring>

namespace sluice::detail {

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
        requests_.push_back(box<batch_request>(new batch_request(std::move(request))));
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
        for (const box<batch_request>& each : requests_)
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
        int low = 0;
        for (int high = requests_.size(); low < high;) {
            const int middle = low + (high - low) / 2;
            if (requests_[middle]->id < id)
                low = middle + 1;
            else
                high = middle;
        }
        return low;
    }

    list<box<batch_request>> requests_;
    std::size_t next_id_ = 0;
};

} // namespace sluice::detail
