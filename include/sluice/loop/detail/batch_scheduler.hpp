#pragma once

#include <sluice/loop/detail/request_queue.hpp>

#include <algorithm>
#include <deque>

namespace SLUICE_NAMESPACE::detail {

/// The rows of one step. A prefill has one row, whose entry is its last token's.
struct batch_plan {
    bool prefill = false;
    list<batch_entry> rows{};
};

/// Decides which request has which row, and which rows are in the next step. It knows no device.
///
/// A row is free, or taken. A taken row whose request has left is a zombie: its results are
/// ignored, and it is released, and so can be taken again, only when none is in flight.
///
/// Any callback may add, end or preempt requests. That only marks them; `notify` calls back, and
/// alone destroys a request.
template <class Callbacks>
class batch_scheduler {
public:
    /// `calls` must outlive it.
    batch_scheduler(int rows, const Callbacks& calls) : rows_(rows), calls_(calls) {}

    request_queue<> requests;

    /// Null for a zombie.
    batch_request* request_in(int row) const noexcept { return rows_[row].request; }

    bool idle() noexcept {
        return ended_.empty() && taken_ == 0 && requests.oldest_waiting() == nullptr;
    }
    bool any_in_flight() const noexcept { return steps_in_flight_ != 0; }

    void end(batch_request& request, request_end why) {
        if (request.ended) return;
        ended_.push_back({request.id, why});
        request.ended = why;
        evict(request);
    }

    /// Takes away its row, if it has one. It then waits, unless it has ended or is preempted.
    void evict(batch_request& request) noexcept {
        if (request.row != none) rows_[request.row].request = nullptr;
        request.row = none;
        requests.update(request);
    }

    /// Chooses the next step, which is in flight from then on. False if there is none for now.
    bool schedule(batch_plan& next) {
        notify();
        next.rows.clear();
        // New requests go first, but an endless run of them must not starve those that have a row.
        const bool may_admit = prefills_in_a_row_ < rows_.size() ||
                               std::ranges::none_of(rows_, &row_state::wants_a_step);
        next.prefill = may_admit && admit(next.rows);
        if (!next.prefill && make_room())
            for (row_state& row : rows_)
                if (row.wants_a_step()) next.rows.push_back(row.launch_at(row.launched + 1));
        if (next.rows.empty()) return false;
        prefills_in_a_row_ = next.prefill ? std::min(prefills_in_a_row_ + 1, rows_.size()) : 0;
        ++steps_in_flight_;
        return true;
    }

    /// Call it when a step's results have been read.
    void retire(const batch_plan& done) {
        for (const batch_entry& entry : done.rows) --rows_[entry.row].in_flight;
        --steps_in_flight_;
        notify();
    }

    /// Finishes the requests that ended, and releases the rows that nothing uses any more. Each
    /// is removed before its callback, so that one which throws is not called twice.
    void notify() {
        while (finish_one() || release_one()) {
        }
    }

    /// After a failure, when nothing runs: every row is released, and its request waits again.
    void evict_all() noexcept {
        for (row_state& row : rows_) {
            if (row.request != nullptr) evict(*row.request);
            row.in_flight = 0;
        }
        steps_in_flight_ = 0;
        for (;;) {
            try {
                return notify();
            } catch (...) { // ignored: the run reports its first cause.
            }
        }
    }

private:
    struct row_state {
        bool taken = false;
        batch_request* request = nullptr;
        batch_entry reserved{}; ///< With the last position that there is room for.
        int launched = 0;       ///< The last position given to a step.
        int in_flight = 0;

        // It counts the steps in flight, so a length limit makes no zombie.
        bool wants_a_step() const noexcept {
            return request != nullptr && launched + 2 < request->final_length;
        }
        bool is_releasable() const noexcept {
            return taken && request == nullptr && in_flight == 0;
        }
        batch_entry launch_at(int position) noexcept {
            launched = position;
            ++in_flight;
            return {reserved.request, reserved.row, position};
        }
    };

    bool admit(list<batch_entry>& entries) {
        batch_request* const request = requests.oldest_waiting();
        if (request == nullptr || taken_ == rows_.size()) return false;
        row_state& row = *std::ranges::find(rows_, false, &row_state::taken);
        const batch_entry last{request->id, static_cast<int>(&row - rows_.begin()),
                               request->length - 1};
        if (calls_.reserve && !calls_.reserve(last)) {
            if (taken_ == 0) end(*request, request_end::no_room);
            return false;
        }
        row = {true, nullptr, last};
        ++taken_;
        if (!request->is_waiting()) return false; // `reserve` itself withdrew it.
        row.request = request;
        request->row = last.row;
        requests.update(*request);
        entries.push_back(row.launch_at(last.position));
        return true;
    }

    // A commit may free room, so the youngest is preempted only when none is to come.
    bool make_room() {
        while (!reserve_next_positions()) {
            if (any_in_flight()) return false;
            const row_state* const youngest =
                std::ranges::max_element(rows_, {}, [](const row_state& row) {
                    return row.request != nullptr ? row.request->id + 1 : 0;
                });
            if (youngest->request != nullptr) evict(*youngest->request);
            notify();
        }
        return true;
    }

    bool reserve_next_positions() {
        for (row_state& row : rows_) {
            if (!row.wants_a_step() || row.reserved.position > row.launched) continue;
            const batch_entry next{row.reserved.request, row.reserved.row, row.launched + 1};
            if (calls_.reserve && !calls_.reserve(next)) return false;
            row.reserved = next;
        }
        return true;
    }

    bool finish_one() {
        if (ended_.empty()) return false;
        const auto [id, why] = ended_.front();
        ended_.pop_front();
        requests.erase(id);
        if (calls_.finish) calls_.finish(id, why);
        return true;
    }

    bool release_one() {
        row_state* const row = std::ranges::find_if(rows_, &row_state::is_releasable);
        if (row == rows_.end()) return false;
        row->taken = false;
        --taken_;
        if (calls_.release) calls_.release(row->reserved);
        return true;
    }

    list<row_state> rows_;
    const Callbacks& calls_;
    std::deque<std::pair<std::size_t, request_end>> ended_; ///< `finish` has yet to hear of them.
    int taken_ = 0;
    int steps_in_flight_ = 0;
    int prefills_in_a_row_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
