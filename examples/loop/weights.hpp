#pragma once

// The shape and the seeded weights of a small decoder-only transformer.

#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

namespace model {

constexpr int layers = 4;
constexpr int width = 512;
constexpr int heads = 8;
constexpr int head_width = width / heads;
constexpr int hidden = 1024;
constexpr int vocabulary = 512;
constexpr int positions = 96;

// Where each matrix starts. A matrix has a row for each of its outputs.
constexpr int token_embedding = 0;
constexpr int position_embedding = token_embedding + vocabulary * width;
constexpr int unembedding = position_embedding + positions * width;
constexpr int first_layer = unembedding + vocabulary * width;

// The same, within a layer.
constexpr int query_key_value = 0;
constexpr int attention_out = query_key_value + 3 * width * width;
constexpr int expand = attention_out + width * width;
constexpr int contract = expand + hidden * width;
constexpr int layer_size = contract + width * hidden;

inline std::vector<float> seeded_weights(unsigned seed) {
    std::vector<float> weights(first_layer + layers * layer_size);
    std::mt19937 random(seed);
    for (std::size_t i = 0; i < weights.size(); ++i) {
        // Uniform, with a variance of 1 for embeddings and of 1 / width for the rest.
        const float unit = std::sqrt(3.0F) * (static_cast<float>(random() >> 8) / (1 << 23) - 1);
        weights[i] = i < unembedding ? unit : unit / std::sqrt(float{width});
    }
    return weights;
}

} // namespace model
