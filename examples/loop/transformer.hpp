#pragma once

// The transformer on the GPU: pre-norm layers of attention over a KV cache and a ReLU network.

#include "weights.hpp"

#include <sluice/loop.hpp>

#include <cublas_v2.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>

namespace model {

/// Tokens are ints. A mask has a byte for each token of the vocabulary, 1 where it is allowed.
using loop = sluice::batch_loop<int, std::byte, std::uint8_t>;

/// Every matrix product has this many columns, used or not. cuBLAS rounds differently for other
/// shapes, and a request's tokens must not depend on who shares its batch.
constexpr int tile = 32;

using entries = sluice::device_span<const sluice::batch_entry>;

/// Where a token's key starts in a layer's cache. Its value follows.
SLUICE_HOST_DEVICE inline int cached_at(int row, int position) {
    return (row * positions + position) * 2 * width;
}

inline void embed(const loop::step& step, std::size_t first, std::size_t count,
                  const float* weights, float* x) {
    sluice::for_each(step.stream, count * width, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        const std::size_t entry = first + i / width, at = i % width;
        x[i] = weights[token_embedding + step.token(entry) * width + at] +
               weights[position_embedding + step.entries[entry].position * width + at];
    });
}

inline void normalise(sluice::stream_ref stream, std::size_t count, const float* x, float* out) {
    sluice::for_each(stream, count * width, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        const float* const column = x + i / width * width;
        float squares = 0;
        for (int k = 0; k < width; ++k) squares += column[k] * column[k];
        out[i] = x[i] / sqrtf(squares / width + 1e-5F);
    });
}

inline void attend(sluice::stream_ref stream, entries batch, const float* qkv, float* cache,
                   float* scores, float* out) {
    sluice::for_each(stream, batch.size() * 2 * width, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        const std::size_t entry = i / (2 * width), at = i % (2 * width);
        cache[cached_at(batch[entry].row, batch[entry].position) + at] =
            qkv[entry * 3 * width + width + at];
    });
    sluice::for_each(stream, batch.size() * heads * positions,
                     [=] SLUICE_HOST_DEVICE(std::size_t i) {
                         const std::size_t entry = i / positions / heads,
                                           head = i / positions % heads * head_width;
                         const int past = static_cast<int>(i % positions);
                         if (past > batch[entry].position) return;
                         const float* const key = cache + cached_at(batch[entry].row, past) + head;
                         float score = 0;
                         for (int k = 0; k < head_width; ++k)
                             score += qkv[entry * 3 * width + head + k] * key[k];
                         scores[i] = score / sqrtf(head_width);
                     });
    sluice::for_each(stream, batch.size() * width, [=] SLUICE_HOST_DEVICE(std::size_t i) {
        const sluice::batch_entry entry = batch[i / width];
        const float* const score = scores + i / head_width * positions;
        float highest = score[0], total = 0, sum = 0;
        for (int past = 1; past <= entry.position; ++past) highest = fmaxf(highest, score[past]);
        for (int past = 0; past <= entry.position; ++past) {
            const float weight = expf(score[past] - highest);
            total += weight;
            sum += weight * cache[cached_at(entry.row, past) + width + i % width];
        }
        out[i] = sum / total;
    });
}

inline void rectify(sluice::stream_ref stream, std::size_t count, float* x) {
    sluice::for_each(stream, count,
                     [=] SLUICE_HOST_DEVICE(std::size_t i) { x[i] = fmaxf(x[i], 0); });
}

/// Emits each sampled row's likeliest token, of those that its mask allows if it has one.
/// `candidates` is scratch for the best of each group of tokens.
inline void choose_tokens(const loop::step& step, const float* logits, int* candidates) {
    constexpr int group = 16, groups = vocabulary / group;
    sluice::for_each(
        step.stream, step.sampled.size() * groups, [=] SLUICE_HOST_DEVICE(std::size_t i) {
            int best = -1;
            for (int at = static_cast<int>(i) * group, end = at + group; at < end; ++at)
                if ((step.mask.empty() || step.mask[at] != 0) &&
                    (best < 0 || logits[at] > logits[best]))
                    best = at;
            candidates[i] = best;
        });
    sluice::for_each(step.stream, step.sampled.size(), [=] SLUICE_HOST_DEVICE(std::size_t row) {
        int best = -1;
        for (int k = 0; k < groups; ++k) {
            const int at = candidates[row * groups + k];
            if (at >= 0 && (best < 0 || logits[at] > logits[best])) best = at;
        }
        step.emit(row, best < 0 ? 0 : best % vocabulary); // A zombie's mask allows nothing.
    });
}

/// The weights, the cache of up to `tile` rows, and scratch memory. Steps run one after another
/// on one stream, so all slots share it.
class transformer {
public:
    explicit transformer(const std::vector<float>& weights) : weights_(weights.size()) {
        const sluice::stream stream;
        sluice::copy(stream, weights, weights_);
        for (auto* scratch : {&x_, &narrow_, &wide_}) sluice::fill(stream, *scratch, 0.0F);
        stream.sync();
        cublasHandle_t handle = nullptr;
        require(cublasCreate(&handle));
        blas_.reset(handle);
    }

    /// Enqueues all of a step but the choice of tokens.
    void forward(const loop::step& step) {
        require(cublasSetStream(blas_.get(), step.stream));
        // Without a workspace of its own, cuBLAS puts allocations into a captured graph.
        require(cublasSetWorkspace(blas_.get(), workspace_.data(), workspace_.size()));
        for (std::size_t first = 0; first < step.entries.size(); first += tile) {
            const std::size_t count = std::min<std::size_t>(tile, step.entries.size() - first);
            embed(step, first, count, weights_.data(), x_.data());
            for (int layer = 0; layer < layers; ++layer)
                apply_layer(step.stream, step.entries.subspan(first, count), layer);
        }
        const std::size_t first_sampled = (step.entries.size() - step.sampled.size()) % tile;
        normalise(step.stream, step.sampled.size(), x_.data() + first_sampled * width,
                  narrow_.data());
        multiply(unembedding, vocabulary, width, narrow_, 0, logits_);
    }

    void sample(const loop::step& step) { choose_tokens(step, logits_.data(), candidates_.data()); }

    /// For each of the last step's `sampled`.
    const float* logits() const { return logits_.data(); }

private:
    using floats = sluice::device_buffer<float>;
    static constexpr int layer_cache_size = tile * positions * 2 * width;

    struct blas_closer {
        void operator()(cublasHandle_t handle) const { cublasDestroy(handle); }
    };

    static void require(cublasStatus_t status) {
        if (status != CUBLAS_STATUS_SUCCESS)
            throw std::runtime_error(cublasGetStatusString(status));
    }

    void apply_layer(sluice::stream_ref stream, entries batch, int layer) {
        const int first = first_layer + layer * layer_size;
        normalise(stream, batch.size(), x_.data(), narrow_.data());
        multiply(first + query_key_value, 3 * width, width, narrow_, 0, qkv_);
        attend(stream, batch, qkv_.data(), cache_.data() + layer * layer_cache_size, scores_.data(),
               narrow_.data());
        multiply(first + attention_out, width, width, narrow_, 1, x_);
        normalise(stream, batch.size(), x_.data(), narrow_.data());
        multiply(first + expand, hidden, width, narrow_, 0, wide_);
        rectify(stream, batch.size() * hidden, wide_.data());
        multiply(first + contract, width, hidden, wide_, 1, x_);
    }

    /// out = matrix * in + keep * out
    void multiply(int matrix, int outputs, int inputs, const floats& in, float keep, floats& out) {
        const float one = 1;
        require(cublasSgemm(blas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, outputs, tile, inputs, &one,
                            weights_.data() + matrix, inputs, in.data(), inputs, &keep, out.data(),
                            outputs));
    }

    floats weights_;
    floats cache_{layers * layer_cache_size};
    floats x_{tile * width}, narrow_{tile * width}, qkv_{tile * 3 * width}, wide_{tile * hidden};
    floats scores_{tile * heads * positions}, logits_{tile * vocabulary};
    sluice::device_buffer<int> candidates_{tile * vocabulary};
    sluice::device_buffer<char> workspace_{32 << 20};
    std::unique_ptr<cublasContext, blas_closer> blas_;
};

} // namespace model
