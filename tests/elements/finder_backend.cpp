#include "finder_backend.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <fstream>
#include <mutex>
#include <random>
#include <thread>
#include <utility>

#include "backends/common/adapter.h"

namespace nnpipe::test::finder {

namespace {

struct Gate {
    std::mutex mutex;
    std::condition_variable changed;
    bool held = false;
    std::string heldWord;
    bool failing = false;
    bool loadingHeld = false;
    int running = 0;
    int loaded = 0;
    std::vector<std::vector<int>> runs;
} gate;

void passGate(const std::string &words, std::vector<int> edges)
{
    std::unique_lock lock(gate.mutex);
    gate.runs.push_back(std::move(edges));
    gate.running++;
    gate.changed.notify_all();
    gate.changed.wait(lock,
                      [&] { return !gate.held || words.find(gate.heldWord) == std::string::npos; });
    gate.running--;
    if (gate.failing)
        throw backend::Failure(NNPIPE_ERROR_MODEL, "the accelerator fell over");
}

class Session
{
public:
    explicit Session(const NnpipeOpenParams &params)
    {
        std::getline(std::ifstream(params.model_path), words_);
        std::unique_lock lock(gate.mutex);
        gate.changed.wait(lock, [] { return !gate.loadingHeld; });
        if (is("broken"))
            throw backend::Failure(NNPIPE_ERROR_MODEL, "the model is broken. Mend it.");
        gate.loaded++;

        const int64_t batch = is("open") || is("sham") ? -1 : is("four") ? 4 : 1;
        const int64_t zoom = is("large") ? 2 : 1;
        input_ = {"image", NNPIPE_TYPE_UINT8, {4, {batch, kHeight * zoom, kWidth * zoom, 3}}};
        outputs_ = {{{"boxes", NNPIPE_TYPE_FLOAT32, {3, {batch, 1, 4}}},
                     {"classes", NNPIPE_TYPE_FLOAT32, {2, {batch, 1}}},
                     {"scores", NNPIPE_TYPE_FLOAT32, {2, {batch, 1}}},
                     {"count", NNPIPE_TYPE_FLOAT32, {1, {batch}}}}};
    }

    ~Session()
    {
        const std::lock_guard lock(gate.mutex);
        gate.loaded--;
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
        const int64_t batch = run.inputs[0].shape.dims[0];
        std::array<std::vector<float>, 4> values;
        std::vector<int> edges;
        bool refused = false;
        for (int64_t i = 0; i < batch; i++) {
            const std::array box = boxIn(run.inputs[0].data, is("sham") ? 0 : i);
            values[0].insert(values[0].end(), box.begin(), box.end());
            values[1].push_back(1);
            values[2].push_back(0.75F);
            values[3].push_back(box[2] > 0 ? 1 : 0);
            edges.push_back(static_cast<int>(std::lround(box[1] * kWidth)));
            refused = refused || (is("fussy") && box == std::array<float, 4>{0, 0, 1, 1});
        }
        passGate(words_, std::move(edges));
        if (refused)
            throw backend::Failure(NNPIPE_ERROR_MODEL, "the picture is too white. Dim it.");
        if (is("takes "))
            std::this_thread::sleep_for(
                std::chrono::milliseconds(std::stoi(words_.substr(words_.rfind(' ')))));
        if (is("uneven"))
            std::this_thread::sleep_for(std::chrono::microseconds(random_() % 2000));

        for (size_t i = 0; i < outputs_.size(); i++) {
            NnpipeShape shape = outputs_[i].shape;
            shape.dims[0] = batch;
            std::memcpy(backend::allocateOutput(run, i, shape), values[i].data(),
                        values[i].size() * sizeof(float));
        }
    }

private:
    bool is(const char *word) const { return words_.find(word) != std::string::npos; }

    std::array<float, 4> boxIn(const void *pictures, int64_t index) const
    {
        const int64_t height = input_.shape.dims[1];
        const int64_t width = input_.shape.dims[2];
        const auto share = [](int64_t part, int64_t whole) {
            return static_cast<float>(part) / static_cast<float>(whole);
        };
        const uint8_t *pixel = static_cast<const uint8_t *>(pictures) + index * height * width * 3;
        /* The pattern that tries a batch has to show, and it stays below 128. */
        const int least = 3 * (is("sham") ? 100 : 128);
        std::array<float, 4> box = {1, 1, 0, 0};
        for (int64_t y = 0; y < height; y++) {
            for (int64_t x = 0; x < width; x++, pixel += 3) {
                if (pixel[0] + pixel[1] + pixel[2] > least)
                    box = {std::min(box[0], share(y, height)), std::min(box[1], share(x, width)),
                           std::max(box[2], share(y + 1, height)),
                           std::max(box[3], share(x + 1, width))};
            }
        }
        return box;
    }

    std::string words_;
    NnpipeTensorInfo input_ = {};
    std::array<NnpipeTensorInfo, 4> outputs_ = {};
    std::minstd_rand random_;
};

} // namespace

void hold(bool held, const char *word)
{
    const std::lock_guard lock(gate.mutex);
    gate.held = held;
    gate.heldWord = word;
    gate.changed.notify_all();
}

void waitUntilRunning()
{
    std::unique_lock lock(gate.mutex);
    gate.changed.wait(lock, [] { return gate.running > 0; });
}

void holdLoading(bool held)
{
    const std::lock_guard lock(gate.mutex);
    gate.loadingHeld = held;
    gate.changed.notify_all();
}

int loadedModels()
{
    const std::lock_guard lock(gate.mutex);
    return gate.loaded;
}

std::vector<std::vector<int>> takeRuns()
{
    const std::lock_guard lock(gate.mutex);
    return std::exchange(gate.runs, {});
}

void setFailing(bool failing)
{
    const std::lock_guard lock(gate.mutex);
    gate.failing = failing;
}

} // namespace nnpipe::test::finder

const NnpipeBackend *nnpipe_backend()
{
    return nnpipe::backend::tableFor<nnpipe::test::finder::Session>();
}
