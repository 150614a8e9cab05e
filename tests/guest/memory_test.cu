#include <guest/program.hpp>

#if defined(__linux__)
#include <sys/mman.h>
#include <sys/wait.h>
#endif

namespace memory_test {

using namespace support;
using sluice::from, sluice::to;

TEST(PartlyRegistered, IsCopiedWholeEitherWay) {
    const words values = noise(8192);
    words memory = values;
    const std::span<word> whole(memory);
    const sluice::host_registration first(whole.first(1024)), second(whole.subspan(3072, 1024));
    const sluice::stream stream;
    sluice::device_buffer<word> device(values.size());
    sluice::copy(stream, memory, device);
    enqueue_mix(stream, device, device);
    sluice::copy(stream, device, memory);
    stream.sync();
    EXPECT_EQ(memory, mixed(values));
}

struct table : sluice::constant<word> {};

TEST(PartlyRegistered, BindsToAConstant) {
    const guarded constant(memory::half_registered, noise(5000));
    words data(5000);
    sluice::make_pipeline()
        .copy_in<table>()
        .copy_in<source>()
        .compute<sluice::reads<source, table>, sluice::writes<result>>(
            [](sluice::chunk c, in_span, in_span whole, out_span out) {
                enqueue_mix(c.stream, whole, out);
            })
        .copy_out<result>()
        .build()
        .run(from<table>(constant), from<source>(data), to<result>(data));
    EXPECT_EQ(data, mixed(noise(5000)));
}

#if defined(__linux__)
TEST(Pitch, MayExceedWhatOneCopyCanTake) {
    constexpr std::size_t pitch = (std::size_t{1} << 31) + 4096;
    void* const mapping = mmap(nullptr, pitch + 4096, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(mapping, MAP_FAILED);
    char* const rows = static_cast<char*>(mapping);
    rows[0] = 'a';
    rows[pitch] = 'b';
    const sluice::stream stream;
    sluice::device_buffer<char> packed(2);
    EXPECT_EQ(program::api::copy_rows(stream, {packed.data(), 1, rows, pitch, 1, 2}), 0);
    stream.sync();
    EXPECT_EQ(download(packed), (std::vector{'a', 'b'}));
    munmap(mapping, pitch + 4096);
}

TEST(Fork, AChildNeitherHasNorFreesItsParentsPinnedMemory) {
    if (std::getenv("SLUICE_EMULATED") != nullptr) GTEST_SKIP() << "qemu ignores MADV_DONTFORK";
    using pinned_words = std::vector<word, sluice::pinned_allocator<word>>;
    const sluice::pinned_buffer<char> large(8 << 20);
    std::optional<pinned_words> few(std::in_place, 10, 7), many(std::in_place, 2 << 20, 7);
    const bool is_registered = program::api::can_use_host_pointer(0);

    const pid_t child = fork();
    if (child == 0) {
        few.reset();
        many.reset();
        const bool is_mapped = msync(const_cast<char*>(large.data()), 4096, MS_ASYNC) == 0;
        _exit(is_registered && is_mapped ? 1 : 0);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);

    const word* const first = few->data();
    few.reset();
    EXPECT_FALSE(program::api::pinned_bytes_from(first));
}
#endif

} // namespace memory_test
