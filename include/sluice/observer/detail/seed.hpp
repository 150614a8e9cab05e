#pragma once

// All that the front ends know of shaking. An entry header that includes this also includes the
// definition of `make_shaker`, or nvcc warns.

#include <sluice/observer/detail/observer.hpp>

#include <concepts>
#include <cstdint>
#include <memory>

namespace SLUICE_NAMESPACE::detail {

/// What shaking fills memory with. As a float or a double it is a NaN, and as an integer -1.
inline constexpr int poison_byte = 0xff;

/// Defined in shaking/detail/shaker.hpp.
SLUICE_DETAIL_ENTRY std::unique_ptr<observer> make_shaker(const plan& schedule, std::uint32_t seed);

/// A `std::uint32_t` to its users. Giving it a value is what refers to the code for shaking, so a
/// program that gives none does not compile that code.
class seed {
public:
    constexpr seed() = default;

    template <std::convertible_to<std::uint32_t> Number>
    constexpr seed(Number value) noexcept
        : value_(static_cast<std::uint32_t>(value)), make_(&make_shaker) {}

    constexpr operator std::uint32_t() const noexcept { return value_; }

    /// Null for a seed of 0.
    std::unique_ptr<observer> make_observer(const plan& schedule) const {
        return value_ != 0 ? make_(schedule, value_) : nullptr;
    }

private:
    std::uint32_t value_ = 0;
    decltype(&make_shaker) make_ = nullptr;
};

/// Whether the debug modes add an observer that writes into the slots and around them.
inline bool writes_in_slots(const auto& debug) noexcept { return debug.shake_seed != 0U; }

/// That observer, or null.
inline std::unique_ptr<observer> observer_for(const auto& debug, const plan& schedule) {
    return debug.shake_seed.make_observer(schedule);
}

} // namespace SLUICE_NAMESPACE::detail
