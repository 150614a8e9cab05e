#pragma once

#include <sluice/audit/detail/captured_body.hpp>
#include <sluice/audit/detail/report_builder.hpp>

#include <map>

namespace SLUICE_NAMESPACE::detail {

/// Reports the bodies that block, and what captures do not show.
class capture_log {
public:
    explicit capture_log(report_builder& report) noexcept : report_(report) {}

    void add(const inspected_call& call, const captured_body& captured) {
        history& past = histories_[call.who.step];
        const std::string name = past.name = call.who.quoted();
        if (captured.result == captured_body::captured) past.is_seen = true;
        if (captured.work.nodes != 0) past.has_enqueued = true;
        if (captured.work.writes_pageable) add_blocking(call.who);
        if (captured.work.reads_pageable || captured.work.writes_pageable)
            report_.unseen("the pageable memory that " + name + " copies");
        if (captured.work.has_opaque_nodes)
            report_.unseen("some pointers of " + name +
                           ": it enqueues a host function or the like, or CUDA is older than 12.4");
        if (captured.result == captured_body::not_begun)
            report_.unseen("the pointers of " + name + ": the default stream cannot be captured");
        if (captured.result != captured_body::refused) return;
        if (!call.may_set_up) add_refusal(call.who);
        if (call.may_set_up && !past.refused_in_set_up) past.refused_in_set_up = call.who;
    }

    /// Call it when all calls have been added.
    void finish() {
        for (const auto& [step, past] : histories_) {
            if (past.refused_in_set_up && !past.is_seen) add_refusal(*past.refused_in_set_up);
            if (past.refused_in_set_up && past.is_seen)
                report_.unseen("the pointers of " + past.refused_in_set_up->text() +
                               ", which blocked or allocated in the first use of a slot");
            if (past.is_seen && !past.has_enqueued)
                report_.unseen("any work of " + past.name + " on the stream that it is given");
        }
    }

private:
    /// What the calls of one body have shown.
    struct history {
        std::string name;
        std::optional<party> refused_in_set_up;
        bool is_seen = false;
        bool has_enqueued = false;
    };

    void add_blocking(const party& who) {
        report_.add(finding_kind::blocking, who, {},
                    "blocks, allocates or makes another call that cannot be captured, which can "
                    "cost the overlap",
                    "only enqueue work in a body: allocate beforehand or in stream order, and copy "
                    "results to pinned memory");
    }

    void add_refusal(const party& who) {
        add_blocking(who);
        report_.unseen("the pointers of " + who.quoted() + ": it could not be captured");
    }

    report_builder& report_;
    std::map<int, history> histories_; ///< By step.
};

} // namespace SLUICE_NAMESPACE::detail
