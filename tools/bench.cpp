/* nnpipe bench. */

#include <algorithm>

#include "app/runtime/any_picture.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/url.h"
#include "draw/overlay.h"
#include "eval/timing.h"
#include "gst/elements.h"
#include "runtime/model_format.h"
#include "runtime/probe.h"
#include "tools/subcommands.h"
#include "tools/support/command.h"
#include "tools/support/description_editor.h"

namespace nnpipe {

namespace {

using Clock = std::chrono::steady_clock;

/* More threads must gain this much to be worth the cores that they take from the rest. */
constexpr double kClearGain = 0.95;
/* No number of threads makes up for being this many times slower than the best, for each core. */
constexpr double kHopeless = 4;

double millisecondsSince(Clock::time_point began)
{
    return std::chrono::duration<double, std::milli>(Clock::now() - began).count();
}

std::vector<int> threadCounts(const Setting<int> &stated)
{
    if (stated)
        return {*stated};
    std::vector<int> counts;
    const auto cores = static_cast<int>(usableCores());
    for (int count = 1; count < cores; count *= 2)
        counts.push_back(count);
    counts.push_back(cores);
    return counts;
}

std::string cell(const Json &milliseconds)
{
    return milliseconds.is_null() ? "-" : fmt::format("{:.2f}", milliseconds.get<double>());
}

class Bench
{
public:
    explicit Bench(const BenchOptions &options)
        : options_(options), given_(describeGiven(options.model, options.settings)),
          source_(findModel(*given_.model, installation())),
          camera_(Value{.text = options.frame, .origin = "--frame"}.asSize())
    {
        if (options.save)
            prepareToSave();
        stated_ = layered(given_, source_.description).inference;
        if (!options.image.empty())
            photo_ = readPicture(options.image);
        /* A row must be what its name says. */
        given_.inference.fallback = {false, "nnpipe bench"};
    }

    Json run()
    {
        const Backends all = findBackends(installation());
        /* Nothing but its own delegate can run such a file. */
        if (const std::optional<Accelerator> only =
                acceleratorFor(factsOf(source_.file, readGraph(source_.file)).operators, all)) {
            stated_.backend.inherit({only->backend, "the model's file"});
            stated_.delegate.inherit({only->delegate.name, "the model's file"});
        }
        for (const Manifest &backend :
             backendsWith(*stated_.delegate, backendsFor(source_.file, stated_.backend, all))) {
            tryThreads(backend.name, stated_.delegate);
            if (stated_.delegate)
                continue;
            for (const DelegateFinding &found : probeBackend(backend, installation()).delegates) {
                if (found.usable)
                    tryThreads(backend.name, {found.name, "nnpipe bench"});
            }
        }
        if (best_.is_null())
            throw Error(ErrorKind::Model, "nothing could be timed.{}", reasons());
        const Size size = frame().size;
        return {
            {"file", source_.file.string()},
            {"frame",
             {{"width", size.width}, {"height", size.height}, {"format", photo_ ? "RGB" : "NV12"}}},
            {"rows", rows_},
            {"skipped", skipped_},
            {"best", best_}};
    }

    const Path &descriptionFile() const { return source_.descriptionFile; }

private:
    /* An earlier choice is to be replaced, unless options or an accelerator depend on it. */
    void prepareToSave()
    {
        if (descriptionFile().empty())
            throw Error(ErrorKind::Settings,
                        "{}: this has no description of ours to save into. Write a YAML file with "
                        "'model: {}', "
                        "and name that.",
                        withoutSecrets(options_.model), withoutSecrets(options_.model));
        if (containsAny(*given_.inference.delegate, {"/", ".so"}) && !isYamlName(options_.model))
            throw Error(ErrorKind::Settings,
                        "{}: a file beside a model cannot name a delegate's library. Write a YAML "
                        "file with 'model: {}', and name that.",
                        descriptionFile().string(), options_.model);
        InferenceSettings &saved = source_.description.inference;
        saved.threads = {};
        if (!saved.options &&
            (!saved.delegate || *saved.delegate == "none" || *saved.delegate == "xnnpack"))
            saved.backend = saved.delegate = {};
    }

    Image frame() { return photo_ ? photo_->image() : camera_.image(); }

    std::string reasons() const
    {
        std::string text;
        for (const Json &entry : skipped_)
            text += fmt::format("\n  {}: {}", entry["backend"].get<std::string>(),
                                entry["reason"].get<std::string>());
        return text;
    }

    void tryThreads(const std::string &backend, const Setting<std::string> &delegate)
    {
        Description given = given_;
        given.inference.backend = {backend,
                                   stated_.backend ? stated_.backend.origin() : "nnpipe bench"};
        given.inference.delegate = delegate;
        try {
            for (const int threads : threadCounts(stated_.threads)) {
                given.inference.threads = {threads, "nnpipe bench"};
                if (!measure(given))
                    return;
            }
        } catch (const Error &error) {
            if (std::ranges::any_of(skipped_,
                                    [&](const Json &one) { return one["reason"] == error.what(); }))
                return;
            skipped_.push_back({{"backend", backend},
                                {"delegate", delegate.valueOr("auto")},
                                {"reason", error.what()}});
        }
    }

    /* False if there is no point in trying more threads. */
    bool measure(const Description &given)
    {
        const Clock::time_point began = Clock::now();
        const OfflineRunner runner(
            Model::open(Model::resolve(source_, given.inference, installation()), installation()),
            given);
        const double load = millisecondsSince(began);
        const Json runtime = runtimeOf(runner.model());
        const auto isSame = [&](const Json &row) {
            return std::ranges::all_of(std::array{"backend", "delegate", "device", "threads"},
                                       [&](const char *key) { return row[key] == runtime[key]; });
        };
        if (std::ranges::any_of(rows_, isSame))
            return false;

        const StepTimes times =
            timeSteps(runner, frame(), std::chrono::duration<double>(options_.seconds));
        Json row = runtime;
        row.update({{"load_ms", load},
                    {"preprocess_ms", times.preprocess},
                    {"inference_ms", times.inference},
                    {"decode_ms", times.decode ? Json(*times.decode) : Json()},
                    {"draw_ms", times.decode ? Json(timeDrawing(runner)) : Json()},
                    {"runs", times.runs}});
        if (!options_.json)
            printRow(row);
        rows_.push_back(row);

        const auto bestTime = [&] { return best_["inference_ms"].get<double>(); };
        if (best_.is_null() ||
            times.inference < bestTime() * (row["threads"] > best_["threads"] ? kClearGain : 1) ||
            (row["threads"] < best_["threads"] && times.inference * kClearGain < bestTime()))
            best_ = row;
        return times.inference < kHopeless * usableCores() * bestTime();
    }

    /* On a frame of its own, so that the model's stays as it is. */
    double timeDrawing(const OfflineRunner &runner)
    {
        const FrameResults results = runner.decode(runner.prepare(frame()).run());
        CameraFrame target(frame().size);
        Canvas canvas(target.image(), Rect::of(frame().size));
        std::array<double, 9> times = {};
        for (double &time : times) {
            const Clock::time_point began = Clock::now();
            overlay_.draw(canvas, results, {});
            time = millisecondsSince(began);
        }
        std::ranges::sort(times);
        return times[times.size() / 2];
    }

    void printRow(const Json &row)
    {
        constexpr auto kLine = "{:<12} {:<10} {:>7} {:>9} {:>9} {:>7} {:>9} {:>7} {:>7}\n";
        if (rows_.empty()) {
            fmt::print("{}: median milliseconds for a {}x{} {} frame\n\n", source_.file.string(),
                       frame().size.width, frame().size.height, photo_ ? "RGB" : "NV12");
            fmt::print(kLine, "backend", "delegate", "threads", "offload", "load", "pre",
                       "inference", "decode", "draw");
        }
        const bool known = !row["offloaded_nodes"].is_null() && !row["nodes"].is_null();
        const std::string offload = row["delegate"] == "none" ? "-"
                                    : known
                                        ? row["offloaded_nodes"].dump() + "/" + row["nodes"].dump()
                                        : "unknown";
        fmt::print(kLine, row["backend"].get<std::string>(), row["delegate"].get<std::string>(),
                   row["threads"] == 0 ? "-" : row["threads"].dump(), offload,
                   fmt::format("{:.0f}", row["load_ms"].get<double>()), cell(row["preprocess_ms"]),
                   cell(row["inference_ms"]), cell(row["decode_ms"]), cell(row["draw_ms"]));
        std::fflush(stdout);
    }

    const BenchOptions &options_;
    Description given_;
    ModelSource source_;
    InferenceSettings stated_;
    CameraFrame camera_;
    std::optional<Picture> photo_;
    Overlay overlay_;
    Json rows_ = Json::array();
    Json skipped_ = Json::array();
    Json best_;
};

} // namespace

void runBench(const BenchOptions &options)
{
    Bench bench(options);
    Json report = bench.run();
    const Json best = report["best"];
    std::string settings = fmt::format("backend={} delegate={}", best["backend"].get<std::string>(),
                                       best["delegate"].get<std::string>());
    if (best["threads"] > 0)
        settings += " threads=" + best["threads"].dump();
    const double rate = 1000 / best["inference_ms"].get<double>();
    report["settings"] = settings;
    if (!options.json) {
        for (const Json &entry : report["skipped"])
            fmt::print("\nNot timed: {} with delegate {}. {}\n",
                       entry["backend"].get<std::string>(), entry["delegate"].get<std::string>(),
                       entry["reason"].get<std::string>());
        fmt::print("\nBest, at {:.1f} inferences a second:\n  nninfer {}\n", rate, settings);
    }
    if (options.save) {
        setInferenceKeys(bench.descriptionFile(),
                         {{"threads", best["threads"] > 0 ? best["threads"].dump() : ""},
                          {"delegate", best["delegate"]},
                          {"backend", best["backend"]}});
        report["saved"] = bench.descriptionFile().string();
    }
    if (options.json)
        printJson(report);
    else if (options.save)
        fmt::print("Saved in {}.\n", bench.descriptionFile().string());
}

} // namespace nnpipe
