#include <sluice/loop.hpp>
#include <support/testing.hpp>

namespace loop_alignment_test {

struct alignas(4096) page {
    int value;
};

template <class... Pointers>
void expect_aligned(Pointers... pointers) {
    for (const page* pointer : {static_cast<const page*>(pointers)...}) {
        // Or the compiler would take the answer from the type.
        const volatile auto address = reinterpret_cast<std::uintptr_t>(pointer);
        EXPECT_EQ(address % alignof(page), 0U);
    }
}

TEST(LoopAlignment, EveryBufferSuitsItsElements) {
    using loop = sluice::loop<page, page, page, page>;
    const auto fill = [](std::size_t, sluice::pinned_span<page> pages) {
        expect_aligned(pages.data());
    };
    const auto enqueue = [](const loop::step& step) {
        expect_aligned(step.previous.data(), step.next.data(), step.output.data(),
                       step.input.data(), step.mask.data());
    };
    const auto commit = [](std::size_t, sluice::pinned_span<const page> pages) {
        expect_aligned(pages.data());
        return true;
    };
    std::vector<page> feedback(1);
    for (const std::uint32_t seed : {0U, 1U}) {
        loop built({1, 1, 1, 1}, {fill, enqueue, fill, enqueue, commit},
                   {.debug = {.shake_seed = seed}});
        EXPECT_EQ(built.run(feedback, 3).steps, 3U);
    }
}

TEST(LoopAlignment, SoDoesEveryPartOfABatchsInput) {
    using batch = sluice::batch_loop<page, page>;
    batch::callbacks calls;
    calls.prepare = [](const sluice::batch_entry&, sluice::pinned_span<page> input) {
        expect_aligned(input.data());
    };
    calls.compute = [](const batch::step& step) {
        expect_aligned(step.input.data(), step.prompt.data(), step.feedback.data(),
                       step.output.data());
    };
    calls.commit = [](const sluice::batch_entry&, const page& token) {
        expect_aligned(&token);
        return true;
    };
    batch built({.rows = 2, .positions = 8, .input = 1}, std::move(calls));
    built.submit(std::vector<page>(3), 2);
    EXPECT_EQ(built.run().results, 2U);
}

} // namespace loop_alignment_test
