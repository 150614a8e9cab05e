#pragma once

#include <sluice/audit/detail/call.hpp>
#include <sluice/audit/report.hpp>

#include <set>
#include <tuple>

namespace SLUICE_NAMESPACE::detail {

/// Some memory, and a byte in it.
struct memory_place {
    std::string name{};
    std::uintptr_t address = 0;
};

/// Gathers a report, in which nothing is said twice.
class report_builder {
public:
    /// `deed` follows the party's name in the message.
    void add(finding_kind kind, const party& who, const memory_place& where,
             const std::string& deed, const char* remedy, const party* other = nullptr) {
        if (!found_.insert({kind, who.step, where.name}).second) return;
        report.findings.push_back({kind, who.name, who.chunk.value_or(0), where.name,
                                   pointer_to(where.address), other != nullptr ? other->text() : "",
                                   who.text() + ' ' + deed, remedy});
    }

    void outside_proof(const std::string& text) {
        if (said_.insert(text).second) report.outside_proof.push_back(text);
    }
    void unseen(const std::string& text) {
        if (said_.insert(text).second) report.unseen.push_back(text);
    }

    audit_report report;

private:
    std::set<std::tuple<finding_kind, int, std::string>> found_;
    std::set<std::string> said_;
};

} // namespace SLUICE_NAMESPACE::detail
