/* Times one model in a worker and in this process, frame by frame in turn, on one thread. */

#include <algorithm>
#include <chrono>
#include <cstring>

#include "model/model.h"

namespace nnpipe::test {
namespace {

constexpr int kPairs = 600;

double milliseconds(clockid_t clock)
{
    timespec now = {};
    clock_gettime(clock, &now);
    return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

class Contender
{
public:
    Contender(const char *file, Isolation isolation)
    {
        Description given{{{file}, "the command line"}};
        given.inference.threads = {1, "the benchmark"};
        given.inference.isolation = {isolation, "the benchmark"};
        const Path tests =
            std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
        model_ = Model::load(given, Installation::around(tests, {}));
    }

    /* Writes the input and reads the outputs too, as the other elements do. */
    double time() const
    {
        const InputShape shape = model_->inputShape({});
        const double began = milliseconds(CLOCK_MONOTONIC);
        const Tensor input = model_->allocateInput(shape);
        std::memset(input.storage->data(), 0, input.info.bytes());
        for (const Tensor &output : model_->runRaw(input, shape)) {
            const volatile uint8_t *bytes = output.storage->data();
            for (size_t i = 0, end = output.info.bytes(); i < end; i += 64)
                static_cast<void>(bytes[i]);
        }
        return milliseconds(CLOCK_MONOTONIC) - began;
    }

    const Model &model() const { return *model_; }

private:
    std::shared_ptr<const Model> model_;
};

double quantile(std::vector<double> values, double fraction)
{
    std::ranges::sort(values);
    return values[static_cast<size_t>(fraction * static_cast<double>(values.size() - 1))];
}

void run(const char *file)
{
    const Contender local(file, Isolation::None);
    const Contender isolated(file, Isolation::Process);
    std::vector<double> inside;
    std::vector<double> outside;
    std::vector<double> extra;
    for (int pair = 0; pair < kPairs; pair++) {
        if (pair % 2)
            inside.push_back(local.time());
        outside.push_back(isolated.time());
        if (pair % 2 == 0)
            inside.push_back(local.time());
        extra.push_back(outside.back() - inside.back());
    }
    fmt::print("{}\nMedians of {} pairs, in ms\n", isolated.model().describeRuntime(), kPairs);
    fmt::print("  isolation=none     {:.3f}\n", quantile(inside, 0.5));
    fmt::print("  isolation=process  {:.3f}  ({:.3f}x)\n", quantile(outside, 0.5),
               quantile(outside, 0.5) / quantile(inside, 0.5));
    fmt::print("  difference         {:.3f}  (quartiles {:.3f} and {:.3f})\n", quantile(extra, 0.5),
               quantile(extra, 0.25), quantile(extra, 0.75));
    fmt::print("  tensors copied     {}\n", isolated.model().session().counters().copies);
}

} // namespace
} // namespace nnpipe::test

int main(int argc, char **argv)
{
    try {
        for (int i = 1; i < argc; i++)
            nnpipe::test::run(argv[i]);
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
