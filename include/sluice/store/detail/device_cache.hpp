#pragma once

#include <sluice/store/detail/pinned_copies.hpp>

#include <map>
#include <set>
#include <tuple>
#include <vector>

namespace SLUICE_NAMESPACE::detail {

/// The device's side of a store: one block of memory, in which it places, moves and evicts arrays.
/// An array that is held stays where it is.
class device_cache {
public:
    using eviction_test = callback_ref<bool(const array_state&)>;

    /// The least `next_use` of the arrays that have been evicted. Its reader resets it.
    std::size_t soonest_evicted = never_needed;

    device_cache(address_range memory, store_link& link, pinned_copies& pinned)
        : all_(memory), usable_(memory), link_(link), pinned_(pinned) {
        space_.holes.add(memory);
        unheld_.add(memory);
    }

    /// What one array may take.
    std::size_t capacity() const noexcept { return usable_.bytes(); }
    std::size_t free_bytes() const noexcept { return space_.holes.bytes(); }
    std::size_t used_bytes() const noexcept { return all_.bytes() - free_bytes(); }
    /// The most that one more array can take, beside those that are held.
    std::size_t largest_gap() const { return unheld_.largest().bytes(); }
    bool has_absent_arrays() const noexcept { return !absent_.empty(); }

    /// For an array that begins its life in pinned memory.
    void add_absent(const array_state& array) { absent_.emplace(array.room, array.number); }

    /// Frees all memory of an array that nothing holds.
    void remove(array_state& array) {
        if (array.is_on_device()) drop(array);
        absent_.erase({array.room, array.number});
        pinned_.drop(array);
    }

    /// Gives a new array a place. It fits in the `largest_gap`. False if it `may_evict` too little.
    bool place_new(array_state& array, eviction_test may_evict) {
        const std::optional<address_range> hole = find_hole(array.room, may_evict, usual_moves);
        if (hole)
            settle(array, range_in(*hole, array, usable_, 0).value_or(bottom_of(*hole, array)));
        return hole.has_value();
    }

    /// Sends an array to the device before it is needed. False if there is no good place for it.
    /// To join holes, it may move so many times the array's bytes.
    bool fetch_ahead(array_state& array, eviction_test may_evict, std::size_t moves) {
        if (array.room > largest_gap()) return false;
        const std::optional<address_range> hole = find_hole(array.room, may_evict, moves);
        const auto place = hole ? range_in(*hole, array, usable_, 0) : std::nullopt;
        if (place) fetch(array, *place);
        return place.has_value();
    }

    /// Brings an array to where it can be held. It is on the device, or fits in the `largest_gap`.
    ///
    /// Held in the middle of a small store, it would keep out a second array that fits by its size.
    /// It then goes to an end.
    void bring(array_state& array) {
        if (array.device_holds != 0) return;
        const address_range anchor =
            array.is_on_device() ? array.device : *find_hole(array.room, evicts_any, usual_moves);
        const address_range gap = unheld_.around(anchor.begin);
        std::optional<address_range> place =
            range_in(anchor, array, gap, unheld_.largest(gap.begin).bytes());
        if (!place) {
            place = anchor.begin - gap.begin <= gap.end - anchor.end ? bottom_of(gap, array)
                                                                     : top_of(gap, array);
            vacate(*place, &array);
        }
        if (!array.is_on_device())
            fetch(array, *place);
        else if (place->begin != array.device.begin)
            move(array, *place);
    }

    void hold(array_state& array) {
        if (array.device_holds++ != 0 || !array.is_on_device()) return;
        evictable_.erase(key_of(array));
        unheld_.remove(array.device);
    }

    void let_go(array_state& array) {
        if (--array.device_holds != 0 || !array.is_on_device()) return;
        unheld_.add(array.device);
        add_evictable(array);
    }

    void set_next_use(array_state& array, std::size_t next_use, bool is_spent) {
        auto entry = evictable_.extract(key_of(array));
        array.next_use = next_use;
        array.is_spent = is_spent && array.is_on_device();
        if (!entry) return;
        entry.key() = key_of(array);
        evictable_.insert(std::move(entry));
    }

    /// Starts to write out what would be evicted to make room for two more arrays, but for what
    /// `may_evict` spares.
    void write_ahead(eviction_test may_evict) {
        constexpr int most_arrays = 64;
        std::size_t ready = free_bytes();
        auto next = evictable_.begin();
        for (int i = 0; i < most_arrays && ready < 2 * largest_room_ && next != evictable_.end() &&
                        may_evict(*next->second);
             ++i, ++next) {
            pinned_.start_write_out(*next->second);
            ready += next->second->room;
        }
    }

    /// Takes the scratch memory for packing from an end of the block, for good.
    /// @throws error if arrays are held at both ends.
    void reserve_scratch(std::size_t bytes) {
        for (const address_range place : {address_range{all_.end - bytes, all_.end},
                                          address_range{all_.begin, all_.begin + bytes}}) {
            if (std::ranges::any_of(overlapping(place), &array_state::device_holds)) continue;
            vacate(place, nullptr);
            pinned_.packed.take_scratch(place, space_.claim(place));
            unheld_.remove(place);
            usable_ = place.begin == all_.begin ? address_range{place.end, all_.end}
                                                : address_range{all_.begin, place.begin};
            return;
        }
        refuse_as(error_kind::busy, "put",
                  "the first packed array needs scratch memory where leases are; end those first");
    }

    static constexpr auto evicts_any = [](const array_state&) { return true; };

    /// A move within the device is some 25 times as fast as the link.
    static constexpr std::size_t usual_moves = 16;

private:
    /// Arrays that are not expected come first, the least recently used of them first. Then come
    /// the spent ones likewise, and then the others, the one that is needed last first.
    using eviction_key = std::tuple<int, std::size_t, std::size_t>;

    /// An array that overlaps its new place is moved in at most so many copies.
    static constexpr std::size_t most_parts = 64;

    static eviction_key key_of(const array_state& array) noexcept {
        if (array.next_use == never_needed) return {0, array.last_use, array.number};
        return {array.is_spent ? 1 : 2, array.is_spent ? array.last_use : ~array.next_use,
                array.number};
    }

    static address_range bottom_of(address_range hole, const array_state& array) noexcept {
        return {hole.begin, hole.begin + array.room};
    }
    static address_range top_of(address_range hole, const array_state& array) noexcept {
        return {hole.end - array.room, hole.end};
    }

    /// An end of `hole` at which the array leaves room in `gap` for any absent array that could be
    /// there with it, unless that fits `elsewhere`. Streamed arrays keep apart from the others.
    std::optional<address_range> range_in(address_range hole, const array_state& array,
                                          address_range gap, std::size_t elsewhere) const {
        const auto beyond = absent_.upper_bound({gap.bytes() - array.room, SIZE_MAX});
        const std::size_t wanted = beyond == absent_.begin() ? 0 : std::prev(beyond)->first;
        for (const bool is_top : {array.is_streamed, !array.is_streamed})
            if (const address_range place = is_top ? top_of(hole, array) : bottom_of(hole, array);
                std::max({place.begin - gap.begin, gap.end - place.end, elsewhere}) >= wanted)
                return place;
        return std::nullopt;
    }

    std::vector<array_state*> overlapping(address_range range) const {
        std::vector<array_state*> found;
        for (auto at = residents_.upper_bound(range.begin);
             at != residents_.end() && at->second->device.begin < range.end; ++at)
            found.push_back(at->second);
        return found;
    }

    void vacate(address_range range, const array_state* except) {
        for (array_state* const each : overlapping(range))
            if (each != except) evict(*each);
    }

    std::optional<address_range> find_hole(std::size_t bytes, eviction_test may_evict,
                                           std::size_t moves) {
        // Each try to join holes comes with as many more free bytes as are wanted.
        for (std::size_t next_try = bytes; !space_.holes.best_fit(bytes);) {
            const bool is_last = evictable_.empty() || !may_evict(*evictable_.begin()->second);
            if (free_bytes() >= (is_last ? bytes : next_try)) {
                if (join_holes(bytes, moves * bytes)) break;
                next_try = free_bytes() + bytes;
            }
            if (is_last) return std::nullopt;
            evict(*evictable_.begin()->second);
        }
        return space_.holes.best_fit(bytes);
    }

    /// The neighbours of a hole on one side, and the bytes that they have.
    struct neighbours {
        std::vector<array_state*> arrays{};
        std::size_t bytes = 0;
    };

    /// Those that must move across `hole` for it to grow to `wanted`; `SIZE_MAX` bytes if none do.
    neighbours to_move(address_range hole, bool is_above, std::size_t wanted,
                       std::size_t most_bytes) const {
        neighbours found;
        for (std::size_t size = hole.bytes(); size < wanted;) {
            const auto next =
                is_above ? residents_.upper_bound(hole.end) : residents_.find(hole.begin);
            if (next == residents_.end()) return {{}, SIZE_MAX};
            array_state& array = *found.arrays.emplace_back(next->second);
            found.bytes += array.room;
            if (array.device_holds != 0 || array.room > most_parts * size ||
                found.bytes > most_bytes)
                return {{}, SIZE_MAX};
            if (is_above)
                hole = {array.device.end, std::next(next) == residents_.end()
                                              ? usable_.end
                                              : std::next(next)->second->device.begin};
            else
                hole = {next == residents_.begin() ? usable_.begin : std::prev(next)->first,
                        array.device.begin};
            size += hole.bytes();
        }
        return found;
    }

    /// Grows the largest hole by moving arrays across it.
    bool join_holes(std::size_t wanted, std::size_t most_bytes) {
        const address_range hole = space_.holes.largest();
        const neighbours above = to_move(hole, true, wanted, most_bytes);
        const neighbours below = to_move(hole, false, wanted, most_bytes);
        if (std::min(above.bytes, below.bytes) == SIZE_MAX) return false;
        const bool is_above = above.bytes <= below.bytes;
        for (array_state* const each : (is_above ? above : below).arrays)
            move(*each, is_above ? bottom_of(space_.holes.around(each->device.begin - 1), *each)
                                 : top_of(space_.holes.around(each->device.end), *each));
        return true;
    }

    void add_evictable(array_state& array) {
        array.last_use = ++uses_;
        evictable_.emplace(key_of(array), &array);
    }

    void settle(array_state& array, address_range place) {
        array.device_log = {.all = space_.claim(place)};
        array.device = place;
        residents_.emplace(place.end, &array);
        absent_.erase({array.room, array.number});
        largest_room_ = std::max(largest_room_, array.room);
        add_evictable(array);
    }

    void fetch(array_state& array, address_range place) {
        settle(array, place);
        try {
            pinned_.fetch(array);
        } catch (...) {
            drop(array);
            throw;
        }
    }

    void evict(array_state& array) {
        pinned_.write_out(array);
        drop(array);
    }

    /// The array's data is in pinned memory, or no longer wanted.
    void drop(array_state& array) {
        pinned_.keep(array);
        evictable_.erase(key_of(array));
        residents_.erase(array.device.end);
        space_.release(std::exchange(array.device, {}), std::exchange(array.device_log, {}).all);
        array.is_spent = false;
        add_absent(array);
        soonest_evicted = std::min(soonest_evicted, array.next_use);
    }

    /// All of `place` is free, or the array's own.
    void move(array_state& array, address_range place) {
        const address_range old = array.device;
        const std::size_t distance =
            std::max(place.begin, old.begin) - std::min(place.begin, old.begin);
        // A move that overwrites its source would lose the data if it failed halfway.
        const bool overlaps = distance < array.room;
        if (overlaps) pinned_.write_out(array);
        if (distance * most_parts < array.room) {
            drop(array);
            return fetch(array, place);
        }

        const point_set earlier = space_.uses.of(place);
        stream_point done;
        try {
            done = link_.enqueue(
                link_.inward_work, store_step::move, array, 0,
                {&earlier, overlaps ? &array.device_log.all : &array.device_log.writes}, [&] {
                    const std::size_t parts = divide_up(array.bytes, distance);
                    for (std::size_t i = 0; i < parts; ++i) {
                        const std::size_t at =
                            (place.begin < old.begin ? i : parts - 1 - i) * distance;
                        copy_bytes(link_.inward_work.stream, pointer_to(place.begin + at),
                                   array.data() + at, std::min(distance, array.bytes - at));
                    }
                });
        } catch (...) {
            if (overlaps) drop(array);
            throw;
        }
        // Earlier readers may still be at the old place.
        array.device_log.add_write(done);
        space_.release(old, array.device_log.all);
        space_.claim(array.device = place);
        auto entry = residents_.extract(old.end);
        entry.key() = place.end;
        residents_.insert(std::move(entry));
    }

    address_range all_;
    address_range usable_; ///< Without the scratch memory.
    store_link& link_;
    pinned_copies& pinned_;
    free_space space_;
    hole_list unheld_;
    std::map<std::uintptr_t, array_state*> residents_; ///< By the end of their place.
    std::map<eviction_key, array_state*> evictable_;
    std::set<std::pair<std::size_t, std::size_t>> absent_; ///< The room and number of the others.
    std::size_t largest_room_ = 0;
    std::size_t uses_ = 0;
};

} // namespace SLUICE_NAMESPACE::detail
