#pragma once

#include <sluice/engine/user_callback.hpp>
#include <sluice/loop/detail/request_queue.hpp>

namespace SLUICE_NAMESPACE::detail {

/// Who is in one step. A prefill has one row, whose entry is its last token's.
struct batch_lineup {
    bool prefill = false;
    list<batch_entry> rows{};
};

/// Decides which request has which row, and who is in the next step. It knows no device.
///
/// A row is free, or taken. A taken row whose request has left is a zombie: its results are
/// ignored, and it is released, and so can be taken again, only when none is in flight.
///
/// Any callback may add, end or preempt requests. That only marks them; `settle` calls back, and
/// alone destroys a request.
class batch_scheduler {
public:
    struct callbacks {
        user_callback<bool(const batch_entry&)> reserve{};
        user_callback<void(const batch_entry&)> release{};
        user_callback<void(std::size_t, request_end)> finish{};
    };

    batch_scheduler(int rows, callbacks calls) : rows_(rows), calls_(std::move(calls)) {}

    request_queue& requests() noexcept { return requests_; }

    /// Null for a zombie.
    batch_request* holder_of(int row) const noexcept { return rows_[row].holder; }

    bool idle() const noexcept {
        return ended_.empty() && !any_taken() && requests_.oldest_waiting() == nullptr;
    }
    bool any_in_flight() const noexcept { return steps_in_flight_ != 0; }

    void end(batch_request& request, request_end why) {
        if (request.ended) return;
        ended_.push_back(&request);
        request.ended = true;
        request.why = why;
        unseat(request);
    }

    void unseat(batch_request& request) noexcept {
        if (request.row != none) rows_[request.row].holder = nullptr;
        request.row = none;
    }

    /// Chooses the next step, which is in flight from then on. False if there is none for now.
    bool line_up(batch_lineup& next) {
        settle();
        next.rows.clear();
        // Newcomers go first, but an endless run of them must not starve those who have a row.
        const bool may_admit = prefills_in_a_row_ < rows_.size() || !any_wants_a_step();
        next.prefill = may_admit && admit(next.rows);
        if (!next.prefill && make_room())
            for (row_state& row : rows_)
                if (row.wants_a_step()) next.rows.push_back(row.launch_at(row.launched + 1));
        if (next.rows.empty()) return false;
        if (!next.prefill) prefills_in_a_row_ = 0;
        if (next.prefill && prefills_in_a_row_ < rows_.size()) ++prefills_in_a_row_;
        ++steps_in_flight_;
        return true;
    }

    /// Call it when a step's results have been read.
    void retire(const batch_lineup& done) {
        for (const batch_entry& entry : done.rows) --rows_[entry.row].in_flight;
        --steps_in_flight_;
        settle();
    }

    /// Finishes the requests that ended, and releases the rows that nothing uses any more. Each
    /// is struck off before its callback, so that one which throws is not called twice.
    void settle() {
        while (finish_one() || release_one()) {
        }
    }

    /// After a failure, when nothing runs: every row is released, and its request waits again.
    void vacate() noexcept {
        for (row_state& row : rows_) {
            if (row.holder != nullptr) unseat(*row.holder);
            row.in_flight = 0;
        }
        steps_in_flight_ = 0;
        for (bool settled = false; !settled;) {
            try {
                settle();
                settled = true;
            } catch (...) { // ignored: the run reports its first cause.
            }
        }
    }

private:
    struct row_state {
        bool taken = false;
        batch_request* holder = nullptr;
        batch_entry reserved{}; ///< With the last position that there is room for.
        int launched = 0;       ///< The last position given to a step.
        int in_flight = 0;

        // It counts the steps in flight, so a length limit makes no zombie.
        bool wants_a_step() const noexcept {
            return holder != nullptr && launched + 2 < holder->final_length;
        }
        batch_entry launch_at(int position) noexcept {
            launched = position;
            ++in_flight;
            return {reserved.request, reserved.row, position};
        }
    };

    bool reserve(const batch_entry& entry) const {
        return !calls_.reserve || calls_.reserve(entry);
    }

    bool admit(list<batch_entry>& entries) {
        int vacant = 0;
        while (vacant < rows_.size() && rows_[vacant].taken) ++vacant;
        if (vacant == rows_.size()) return false;
        batch_request* const request = requests_.oldest_waiting();
        if (request == nullptr) return false;

        const batch_entry last{request->id, vacant, request->length - 1};
        if (!reserve(last)) {
            if (!any_taken()) end(*request, request_end::no_room);
            return false;
        }
        row_state& row = rows_[vacant] = {.taken = true, .reserved = last};
        if (!request->waiting()) return false; // `reserve` itself withdrew it.
        row.holder = request;
        request->row = vacant;
        entries.push_back(row.launch_at(last.position));
        return true;
    }

    // A commit may free room, so the youngest is preempted only when none is to come.
    bool make_room() {
        while (!reserve_next_positions()) {
            if (any_in_flight()) return false;
            batch_request* youngest = nullptr;
            for (const row_state& row : rows_)
                if (row.holder != nullptr && (youngest == nullptr || row.holder->id > youngest->id))
                    youngest = row.holder;
            if (youngest != nullptr) unseat(*youngest);
            settle();
        }
        return true;
    }

    bool reserve_next_positions() {
        for (row_state& row : rows_) {
            if (!row.wants_a_step() || row.reserved.position > row.launched) continue;
            const batch_entry next{row.reserved.request, row.reserved.row, row.launched + 1};
            if (!reserve(next)) return false;
            row.reserved = next;
        }
        return true;
    }

    bool finish_one() {
        if (ended_.empty()) return false;
        const std::size_t id = ended_[finished_]->id;
        const request_end why = ended_[finished_]->why;
        if (++finished_ == ended_.size()) {
            ended_.clear();
            finished_ = 0;
        }
        requests_.erase(id);
        if (calls_.finish) calls_.finish(id, why);
        return true;
    }

    bool release_one() {
        for (row_state& row : rows_) {
            if (!row.taken || row.holder != nullptr || row.in_flight != 0) continue;
            row.taken = false;
            if (calls_.release) calls_.release(row.reserved);
            return true;
        }
        return false;
    }

    bool any_taken() const noexcept {
        for (const row_state& row : rows_)
            if (row.taken) return true;
        return false;
    }

    bool any_wants_a_step() const noexcept {
        for (const row_state& row : rows_)
            if (row.wants_a_step()) return true;
        return false;
    }

    list<row_state> rows_;
    callbacks calls_;
    request_queue requests_;
    list<batch_request*> ended_; ///< From `finished_` on, `finish` has yet to hear of them.
    int finished_ = 0;
    int steps_in_flight_ = 0;
    int prefills_in_a_row_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
