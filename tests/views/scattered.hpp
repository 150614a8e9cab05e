#pragma once

// Seeded views in mixed memory, each with the list of places that a plain loop would visit.

#include <sluice/copier.hpp>
#include <support/pipelines.hpp>

#include <deque>
#include <numeric>

namespace support {

class scattered {
public:
    /// A view of `length` elements. `longest` bounds its pieces and rows.
    scattered(std::mt19937& random, std::size_t length, std::size_t longest)
        : random_(random), shape_(static_cast<shape>(below(5))), longest_(longest),
          only_(below(2) == 0 ? std::optional(any_memory()) : std::nullopt) {
        width_ = 1 + below(longest);
        while (length % width_ != 0) --width_;
        if (shape_ == shape::range) places_ = allocate(length, 1);
        if (shape_ == shape::joined) places_ = allocate(length, longest_);
        if (shape_ == shape::indexed) places_ = pick(length, 1);
        if (shape_ == shape::indexed_joined) places_ = pick(length, longest_);
        for (std::size_t left = length; shape_ == shape::joined_indexed && left != 0;) {
            const std::size_t own = std::min(left, width_ * below(2 + length / width_ / 2));
            const std::vector<place> more = pick(own, 1);
            places_.insert(places_.end(), more.begin(), more.end());
            nested_.push_back(
                sluice::indexed(std::span(pieces_.back()), std::span(orders_.back()), width_));
            left -= own;
        }
    }

    template <class Use>
    void with_view(Use use) {
        if (shape_ == shape::range) use(pieces_[0]);
        if (shape_ == shape::joined) use(sluice::joined(pieces_));
        if (shape_ == shape::indexed) use(sluice::indexed(pieces_[0], orders_[0], width_));
        if (shape_ == shape::indexed_joined)
            use(sluice::indexed(sluice::joined(pieces_), orders_[0], width_));
        if (shape_ == shape::joined_indexed) use(sluice::joined(nested_));
    }

    /// What the view held when it was made.
    words values() const {
        words all;
        for (const place& each : places_) all.push_back(before_[each.block][each.offset]);
        return all;
    }

    /// Whether the view holds `wanted`, and all memory around it is as it was.
    bool holds(const words& wanted) const {
        std::vector<words> expected = before_;
        for (std::size_t i = 0; i < places_.size(); ++i)
            expected[places_[i].block][places_[i].offset] = wanted.at(i);
        return std::equal(
            blocks_.begin(), blocks_.end(), expected.begin(),
            [](const guarded& block, const words& own) { return block.values() == own; });
    }

private:
    enum class shape { range, joined, indexed, indexed_joined, joined_indexed };

    struct place {
        std::size_t block;
        std::size_t offset;
    };

    std::size_t below(std::size_t limit) { return random_() % limit; }
    memory any_memory() { return every_memory[below(std::size(every_memory))]; }

    /// One piece if `longest` is 1. Else pieces of a few blocks: some empty, some neighbours.
    std::vector<place> allocate(std::size_t length, std::size_t longest) {
        const std::size_t first = blocks_.size();
        const std::size_t count = longest == 1 ? 1 : 3;
        std::vector<std::size_t> used(count);
        std::vector<std::pair<place, std::size_t>> cuts;
        std::vector<place> places;
        for (std::size_t block = 0; cuts.empty() || places.size() < length;) {
            const std::size_t left = length - places.size();
            const std::size_t size = count == 1 ? left : std::min(left, below(longest + 1));
            if (below(2) == 0) used[block = below(count)] += below(4);
            cuts.push_back({{first + block, used[block]}, size});
            for (std::size_t i = 0; i < size; ++i) places.push_back({first + block, used[block]++});
        }
        for (const std::size_t size : used) {
            before_.push_back(noise(size, random_()));
            blocks_.emplace_back(only_.value_or(any_memory()), before_.back());
        }
        for (const auto& [start, size] : cuts)
            pieces_.emplace_back(blocks_[start.block].data() + start.offset, size);
        return places;
    }

    /// Distinct rows, of which some follow each other.
    std::vector<place> pick(std::size_t length, std::size_t longest) {
        std::vector<int>& order = orders_.emplace_back(length / width_ + below(9));
        const std::vector<place> rows = allocate(order.size() * width_, longest);
        std::iota(order.begin(), order.end(), 0);
        std::shuffle(order.begin() + static_cast<std::ptrdiff_t>(below(order.size() + 1) / 2),
                     order.end(), random_);
        order.resize(length / width_);
        std::vector<place> places;
        for (const int row : order)
            for (std::size_t i = 0; i < width_; ++i)
                places.push_back(rows[static_cast<std::size_t>(row) * width_ + i]);
        return places;
    }

    std::mt19937& random_;
    shape shape_;
    std::size_t longest_;
    std::optional<memory> only_;
    std::size_t width_;
    std::deque<guarded> blocks_;
    std::vector<words> before_;
    std::vector<std::span<word>> pieces_;
    std::deque<std::vector<int>> orders_;
    std::vector<decltype(sluice::indexed(std::span<word>(), std::span<int>()))> nested_;
    std::vector<place> places_;
};

} // namespace support
