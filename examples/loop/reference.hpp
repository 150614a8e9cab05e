#pragma once

// The same transformer on the CPU, in double precision, for one sequence.

#include "weights.hpp"

#include <algorithm>
#include <numeric>

namespace model {

class reference {
public:
    using vector = std::vector<double>;

    explicit reference(const std::vector<float>& weights) : weights_(weights.data()) {}

    /// Takes the sequence's next token, and returns the logits of the one after.
    vector feed(int token) {
        const std::size_t position = history_[0].size();
        vector x(width);
        for (int i = 0; i < width; ++i)
            x[i] = double{weights_[token_embedding + token * width + i]} +
                   weights_[position_embedding + position * width + i];
        for (int layer = 0; layer < layers; ++layer) {
            const int first = first_layer + layer * layer_size;
            history_[layer].push_back(
                product(first + query_key_value, normalised(x), vector(3 * width)));
            x = product(first + attention_out, attend(history_[layer]), x);
            vector wide = product(first + expand, normalised(x), vector(hidden));
            for (double& value : wide) value = std::max(value, 0.0);
            x = product(first + contract, wide, x);
        }
        return product(unembedding, normalised(x), vector(vocabulary));
    }

private:
    /// `sum` plus the matrix times `in`.
    vector product(int matrix, const vector& in, vector sum) const {
        const float* row = weights_ + matrix;
        for (double& value : sum) {
            value = std::inner_product(in.data(), in.data() + in.size(), row, value);
            row += in.size();
        }
        return sum;
    }

    static vector normalised(vector x) {
        const double mean_square = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / width;
        for (double& value : x) value /= std::sqrt(mean_square + 1e-5);
        return x;
    }

    /// Each of `history` is a query, a key and a value. The last one's query attends.
    static vector attend(const std::vector<vector>& history) {
        vector mixed(width);
        for (int head = 0; head < width; head += head_width) {
            const double* const query = &history.back()[head];
            double total = 0;
            for (const vector& past : history) {
                const double score =
                    std::inner_product(query, query + head_width, &past[width + head], 0.0);
                const double weight = std::exp(score / std::sqrt(double{head_width}));
                total += weight;
                for (int i = head; i < head + head_width; ++i)
                    mixed[i] += weight * past[2 * width + i];
            }
            for (int i = head; i < head + head_width; ++i) mixed[i] /= total;
        }
        return mixed;
    }

    const float* weights_;
    std::vector<vector> history_[layers];
};

} // namespace model
