/*
 * The backend `crowd` reports each bright patch of its input, as an SSD model would. Its model file
 * holds four numbers: the least brightness, the longest usual run in milliseconds, the chance that
 * a run hangs for a while or is lost, and a seed.
 */

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "backends/common/adapter.h"

namespace nnpipe::test::crowd {
namespace {

constexpr int kWidth = 192;
constexpr int kHeight = 128;
constexpr int64_t kRows = 16;

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params)
    {
        unsigned seed = 0;
        std::ifstream(params.model_path) >> least_ >> longest_ >> faults_ >> seed;
        random_.seed(seed);
    }

    void describe(NnpipeSessionInfo &info) const
    {
        info.inputs = &input_;
        info.input_count = 1;
        info.outputs = outputs_.data();
        info.output_count = outputs_.size();
    }

    void run(const NnpipeRun &run)
    {
        std::vector<float> boxes = patchesIn(static_cast<const uint8_t *>(run.inputs[0].data));
        const auto count = static_cast<float>(std::min<int64_t>(std::ssize(boxes) / 4, kRows));
        /* The blank pictures at the start have to work. */
        if (count > 0)
            misbehave();
        boxes.resize(4 * kRows);
        const std::array<std::vector<float>, 4> values = {
            boxes, std::vector<float>(kRows, 1), std::vector<float>(kRows, 0.75F), {count}};
        for (size_t i = 0; i < outputs_.size(); i++)
            std::memcpy(backend::allocateOutput(run, i, outputs_[i].shape), values[i].data(),
                        values[i].size() * sizeof(float));
    }

private:
    void misbehave()
    {
        const bool faulty = std::bernoulli_distribution(faults_)(random_);
        if (faulty && random_() % 4 == 0)
            throw backend::Failure(NNPIPE_ERROR_UNAVAILABLE, "the server is away");
        std::this_thread::sleep_for(
            std::chrono::milliseconds(faulty ? 40 : random_() % (longest_ + 1)));
    }

    std::vector<float> patchesIn(const uint8_t *pixels) const
    {
        std::vector<char> bright(size_t{kWidth} * kHeight);
        for (size_t i = 0; i < bright.size(); i++)
            bright[i] = static_cast<char>(pixels[3 * i + 1] >= least_);

        std::vector<float> boxes;
        for (int first = 0; first < kWidth * kHeight; first++) {
            if (!bright[first])
                continue;
            std::array edges = {kHeight, kWidth, 0, 0};
            for (std::vector open = {first}; !open.empty();) {
                const int y = open.back() / kWidth;
                const int x = open.back() % kWidth;
                open.pop_back();
                edges = {std::min(edges[0], y), std::min(edges[1], x), std::max(edges[2], y + 1),
                         std::max(edges[3], x + 1)};
                for (const int next :
                     {y * kWidth + std::max(x - 1, 0), y * kWidth + std::min(x + 1, kWidth - 1),
                      std::max(y - 1, 0) * kWidth + x, std::min(y + 1, kHeight - 1) * kWidth + x}) {
                    if (std::exchange(bright[next], 0))
                        open.push_back(next);
                }
            }
            bright[first] = 0;
            for (size_t i = 0; i < edges.size(); i++)
                boxes.push_back(static_cast<float>(edges[i]) / (i % 2 ? kWidth : kHeight));
        }
        return boxes;
    }

    int least_ = 0;
    unsigned longest_ = 0;
    double faults_ = 0;
    std::minstd_rand random_;
    NnpipeTensorInfo input_ = {"image", NNPIPE_TYPE_UINT8, {4, {1, kHeight, kWidth, 3}}};
    std::array<NnpipeTensorInfo, 4> outputs_ = {{{"boxes", NNPIPE_TYPE_FLOAT32, {3, {1, kRows, 4}}},
                                                 {"classes", NNPIPE_TYPE_FLOAT32, {2, {1, kRows}}},
                                                 {"scores", NNPIPE_TYPE_FLOAT32, {2, {1, kRows}}},
                                                 {"count", NNPIPE_TYPE_FLOAT32, {1, {1}}}}};
};

} // namespace
} // namespace nnpipe::test::crowd

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::test::crowd::Session>();
}
