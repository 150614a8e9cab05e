// For `clang++ -Xclang -verify`: exactly these views of temporaries get a warning.

#include <sluice/resources.hpp>

void take(sluice::event_ref, sluice::stream_ref, sluice::memory_pool_ref, sluice::device_span<int>);

void dangle(const sluice::stream& stream) {
    take(stream.record(), sluice::stream(), sluice::memory_pool(),
         sluice::device_buffer<int>(1).span());
    // expected-warning@+1 {{temporary}}
    const sluice::event_ref event = stream.record();
    // expected-warning@+1 {{temporary}}
    const sluice::stream_ref view = sluice::stream();
    // expected-warning@+1 {{temporary}}
    const sluice::memory_pool_ref pool = sluice::memory_pool();
    // expected-warning@+1 {{temporary}}
    const auto device = sluice::device_buffer<int>(1).span();
    // expected-warning@+1 {{temporary}}
    [[maybe_unused]] const auto pinned = sluice::pinned_buffer<int>(1).span();
    take(event, view, pool, device);
}
