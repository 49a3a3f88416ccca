#include "runtime/selection.h"

#include <algorithm>
#include <thread>

#include <glib.h>

#include "base/resources.h"
#include "base/text.h"
#include "base/url.h"
#include "runtime/circuit_breaker.h"
#include "runtime/local_session.h"
#include "runtime/model_format.h"
#include "runtime/session_pool.h"
#include "runtime/worker/process_session.h"

namespace nnpipe {

namespace {

using Cause = BackendError::Cause;

/* In seconds, where run-timeout is not set. */
constexpr float kServerTimeout = 5;

struct Refusal {
    std::string backend;
    BackendError error;
};

bool isNamed(const Setting<std::string> &delegate)
{
    return delegate && toLower(*delegate) != "none";
}

/* As in "CPU", "CpuRef" or "AUTO:CPU". */
bool namesCpu(const std::string &delegate)
{
    return toLower(delegate.substr(delegate.find(':') + 1)).starts_with("cpu");
}

/* Whether the user has pointed at the backend's library, and so expects it to be used. */
bool hasStatedLibrary(const std::string &backend)
{
    std::string variable = "NNPIPE_" + backend + "_LIBRARY";
    std::ranges::transform(variable, variable.begin(), g_ascii_toupper);
    const char *path = g_getenv(variable.c_str());
    return path && *path;
}

/* The description's ports, with the names that the file has for them, or else the file's. */
std::vector<TensorInfo> knownPorts(const std::vector<TensorSpec> &specs,
                                   const std::vector<TensorInfo> &inFile)
{
    if (specs.empty() || specs.size() < inFile.size())
        return inFile;
    std::vector<TensorInfo> ports;
    for (const TensorSpec &spec : specs)
        ports.push_back({specs.size() == inFile.size() ? inFile[ports.size()].name : "", spec.type,
                         spec.shape, spec.quantization.value_or(Quantization()), spec.channels});
    return ports;
}

/* Options with a dot in their key are the runtime's, and a few describe the model. */
SessionSettings withoutDelegate(SessionSettings settings, const Backends &readers)
{
    Options kept = *settings.options;
    std::erase_if(kept, [&](const auto &option) {
        const std::string &key = option.first;
        return key.find('.') == std::string::npos &&
               std::ranges::none_of(readers, [&](const Manifest &one) {
                   return std::ranges::count(one.modelOptions, key) > 0;
               });
    });
    settings.options = {std::move(kept), settings.options.origin()};
    /* It is what TensorFlow Lite takes when no delegate is named. */
    const bool xnnpack = toLower(*settings.delegate) == "xnnpack";
    settings.delegate = xnnpack ? Setting<std::string>("none", "fallback") : Setting<std::string>();
    return settings;
}

class Selector
{
public:
    Selector(const ModelFacts &model, const Installation &installation,
             const std::function<void(Selection)> &accept, std::stop_token stop)
        : model_(model), installation_(installation), accept_(accept), stop_(std::move(stop)),
          all_(findBackends(installation))
    {
    }

    void select(const SessionSettings &settings)
    {
        const Backends readers = backendsFor(model_.file, settings.backend, all_);
        backends_ = backendsWith(*settings.delegate, readers);
        if (const std::optional<Accelerator> accelerator = acceleratorFor(model_.operators, all_)) {
            selectFor(*accelerator, settings);
            return;
        }
        if (tryEach(settings))
            return;

        const Error failure = explain(settings);
        if (!delegateFailed(settings) || (settings.fallback && !*settings.fallback))
            throw Error(failure);
        if (!settings.fallback.valueOr(false))
            throw Error(failure.kind(),
                        "{} With fallback=true, the model would be tried on the "
                        "CPU instead.",
                        withFullStop(failure.what()));
        fallbackWarning_ =
            withFullStop(failure.what()) + " Since fallback is true, the model runs on the CPU.";
        backends_ = readers;
        const SessionSettings plain = withoutDelegate(settings, readers);
        if (!tryEach(plain))
            throw Error(failure.kind(), "{} The fallback to the CPU failed too: {}",
                        withFullStop(failure.what()), reasons());
    }

private:
    static std::string withFullStop(const std::string &text)
    {
        return text.ends_with('.') ? text : text + ".";
    }

    /* Such a file has nothing that a CPU could run, so its delegate need not be named. */
    void selectFor(const Accelerator &accelerator, SessionSettings settings)
    {
        const Manifest::Delegate &needed = accelerator.delegate;
        settings.delegate.inherit({needed.name, model_.file.string()});
        if (!settings.backend)
            backends_ = {*findBackend(all_, accelerator.backend)};
        const std::string delegate = toLower(*settings.delegate);
        std::string obstacle;
        if (delegate == "none" || delegate == "xnnpack")
            obstacle = fmt::format("delegate is '{}', from {}. Remove that.", delegate,
                                   settings.delegate.origin());
        else if (!backends_[0].reads.empty() && !acceleratorFor(model_.operators, backends_))
            obstacle = fmt::format("backend is '{}', from {}. Set it to {}.", backends_[0].name,
                                   settings.backend.origin(), accelerator.backend);
        else if (tryEach(settings))
            return;
        throw Error(ErrorKind::Runtime,
                    "{}: the model is compiled for {}, so it needs that device, the delegate '{}' "
                    "and its library {}. To run it on a CPU, use the file that it was compiled "
                    "from. Here {}",
                    model_.file.string(), needed.device, needed.name, needed.library,
                    obstacle.empty() ? reasons() : obstacle);
    }

    bool tryEach(const SessionSettings &settings)
    {
        refusals_.clear();
        for (const Manifest &backend : backends_) {
            if (stop_.stop_requested())
                throw Error(ErrorKind::Pipeline, "{}: loading was called off.",
                            model_.file.string());
            try {
                acceptWhenAvailable(backend, settings);
                return true;
            } catch (const BackendError &error) {
                refusals_.push_back({backend.name, error});
                if (!isWorthAnother(error.cause(), settings))
                    break;
            }
        }
        return false;
    }

    /* A board may be up before its server is, and load-timeout says how long to wait for that. */
    void acceptWhenAvailable(const Manifest &backend, const SessionSettings &settings) const
    {
        const auto end =
            std::chrono::steady_clock::now() + Seconds(settings.loadTimeout.valueOr(0));
        for (;;) {
            try {
                accept_(choose(std::make_unique<CircuitBreaker>(open(backend, settings)), backend));
                return;
            } catch (const BackendError &error) {
                if (error.cause() != Cause::Unavailable || stop_.stop_requested())
                    throw;
                if (std::chrono::steady_clock::now() >= end)
                    throw BackendError(
                        error.cause(), model_.file,
                        fmt::format("{} To wait for it at the start, {} load-timeout.",
                                    withFullStop(error.reason()),
                                    settings.loadTimeout ? "raise" : "set"));
            }
            std::this_thread::sleep_for(CircuitBreaker::kPause);
        }
    }

    bool isWorthAnother(Cause cause, const SessionSettings &settings) const
    {
        if (cause == Cause::Runtime)
            return true;
        /* Each further parser that sees a damaged file is a risk, unless it is in a worker. */
        if (cause == Cause::Model)
            return model_.readable || isIsolated(settings);
        return cause == Cause::Crash && !isNamed(settings.delegate);
    }

    static bool isIsolated(const SessionSettings &settings)
    {
        return settings.isolation.valueOr(Isolation::Process) == Isolation::Process;
    }

    SessionRequest requestFor(const Manifest &backend, const SessionSettings &settings) const
    {
        SessionRequest request = {backend.name,
                                  backend.module,
                                  model_.file,
                                  *settings.delegate,
                                  *settings.options,
                                  static_cast<uint32_t>(settings.threads.valueOr(0)),
                                  knownPorts(*settings.inputTensors, model_.inputs),
                                  knownPorts(*settings.outputTensors, model_.outputs),
                                  companionsOf(model_.file, all_),
                                  installation_.compiledCache,
                                  model_.credentials};
        if (isUrl(model_.file.native()))
            request.timeout = settings.runTimeout.valueOr(kServerTimeout);
        std::ranges::copy(model_.externalData, std::back_inserter(request.companions));
        for (const std::string &key : backend.fileOptions) {
            if (request.options.contains(key))
                request.companions.emplace_back(request.options.at(key));
        }
        if (const int instances = settings.instances.valueOr(1);
            instances > 1 && request.threads == 0)
            request.threads = std::max<uint32_t>(1, usableCores() / instances);
        return request;
    }

    std::unique_ptr<Session> open(const Manifest &backend, const SessionSettings &settings) const
    {
        if (const std::optional<std::string> obstacle = backend.obstacle())
            throw BackendError(Cause::Runtime, model_.file, *obstacle);
        const SessionRequest request = requestFor(backend, settings);
        const std::optional<std::string> device = backend.ownedDevice(request.delegate);
        const int instances = settings.instances.valueOr(1);

        std::vector<std::unique_ptr<Session>> members;
        for (int instance = 0; instance < instances; instance++) {
            if (isIsolated(settings))
                addLanes(request, settings, device, members);
            else
                members.push_back(std::make_unique<LocalSession>(request));
            checkOffload(members.back()->info(), settings);
        }
        if (members.size() == 1 && !device && mayGrow(members.front()->info(), settings))
            return growing(std::move(members.front()));
        const size_t sharing = members.size() / (device ? 1 : instances);
        return members.size() == 1 ? std::move(members.front())
                                   : std::make_unique<SessionPool>(std::move(members), sharing);
    }

    /* Whoever sets the threads or the instances has decided how much of the machine is used. */
    bool mayGrow(const SessionInfo &info, const SessionSettings &settings) const
    {
        return !settings.instances && !settings.threads && isIsolated(settings) &&
               info.device == "CPU" && info.threads > 0 && !isUrl(model_.file.native());
    }

    std::unique_ptr<Session> growing(std::unique_ptr<Session> first) const
    {
        auto &original = static_cast<ProcessSession &>(*first);
        return std::make_unique<SessionPool>(
            std::move(first), InstanceLimits::of(usableCores(), original.info().threads),
            [&original, program = installation_.worker](const std::stop_token &stop) {
                return original.duplicate(program, stop);
            });
    }

    /* Loads one instance in a worker, with a session for each run that may be in flight. */
    void addLanes(const SessionRequest &request, const SessionSettings &settings,
                  const std::optional<std::string> &device,
                  std::vector<std::unique_ptr<Session>> &members) const
    {
        const auto place = ProcessSession::Place::make(installation_.worker, device);
        for (uint32_t lane = 0; lane == 0 || lane < members.back()->info().maxInFlight; lane++)
            members.push_back(std::make_unique<ProcessSession>(request, settings, place, stop_));
    }

    Selection choose(std::unique_ptr<Session> session, const Manifest &backend) const
    {
        const SessionInfo &info = session->info();
        Selection selection{
            std::move(session), {}, {}, !fallbackWarning_.empty(), backend.recompilesForBatch};
        if (selection.fellBack)
            selection.warnings.push_back(fallbackWarning_);
        for (const Refusal &refusal : refusals_) {
            if (refusal.error.cause() == Cause::Runtime && !hasStatedLibrary(refusal.backend))
                selection.missing.push_back(refusal.backend);
            else
                selection.warnings.push_back(fmt::format(
                    "{}: the backend '{}' is used, since '{}' failed. Set backend to keep to one. "
                    "The reason: {}",
                    model_.file.string(), info.backend, refusal.backend, refusal.error.reason()));
        }
        for (const std::string &warning : info.warnings)
            selection.warnings.push_back(fmt::format("{}: {}", model_.file.string(), warning));
        return selection;
    }

    void checkOffload(const SessionInfo &info, const SessionSettings &settings) const
    {
        std::optional<double> share = info.offload.share();
        const bool onCpu = info.delegate == "none" && info.device == "CPU";
        /* OpenVINO and others take the CPU's own name for a delegate. */
        if (isNamed(settings.delegate) && share == 0.0 && !(onCpu && namesCpu(*settings.delegate)))
            throw BackendError(
                Cause::Delegate, model_.file,
                fmt::format("the delegate '{}' took none of the model's nodes. Check "
                            "which operators and types it supports; many take only "
                            "8-bit models.",
                            *settings.delegate));

        const float least = settings.minOffload.valueOr(0);
        /* A runtime's own faster code for the CPU is no offload, unless it was asked for. */
        if (!isNamed(settings.delegate) && info.device == "CPU")
            share = 0;
        if (least <= 0 || (share && static_cast<float>(*share) >= least))
            return;
        throw Error(
            ErrorKind::Settings, "{}: {} runs on {}. {}{}", settings.minOffload.origin(),
            model_.file.string(), info.describe(),
            share ? fmt::format("That counts as a share of {:.3g}, and min-offload is {}. Use a "
                                "delegate that supports more of the model's operators, or "
                                "lower min-offload.",
                                *share, least)
                  : "Since the runtime will not tell the share, min-offload cannot be "
                    "checked. Set it to 0.",
            fallbackWarning_.empty() ? "" : " " + fallbackWarning_);
    }

    bool delegateFailed(const SessionSettings &settings) const
    {
        const Cause last = refusals_.back().error.cause();
        return last == Cause::Delegate ||
               (isNamed(settings.delegate) && last != Cause::Option && last != Cause::Unavailable &&
                std::ranges::any_of(refusals_, [](const Refusal &refusal) {
                    return refusal.error.cause() != Cause::Runtime;
                }));
    }

    std::string reasons() const
    {
        if (refusals_.size() == 1)
            return refusals_[0].error.reason();
        std::string text = "no backend can load the model.";
        for (const Refusal &refusal : refusals_)
            text += fmt::format(" [{}] {}", refusal.backend, withFullStop(refusal.error.reason()));
        return text;
    }

    Error explain(const SessionSettings &settings) const
    {
        const BackendError &first = refusals_[0].error;
        const std::string origin = first.cause() == Cause::Delegate ? settings.delegate.origin()
                                   : first.cause() == Cause::Option ? settings.options.origin()
                                                                    : "";
        if (origin.empty())
            return {first.kind(), "{}: {}", model_.file.string(), reasons()};
        return {ErrorKind::Settings, "{}: for {}, {}", origin, model_.file.string(), reasons()};
    }

    const ModelFacts &model_;
    const Installation &installation_;
    const std::function<void(Selection)> &accept_;
    const std::stop_token stop_;
    const Backends all_;
    Backends backends_;
    /* Of the last call of tryEach(). */
    std::vector<Refusal> refusals_;
    std::string fallbackWarning_;
};

} // namespace

void selectBackend(const ModelFacts &model, const SessionSettings &settings,
                   const Installation &installation, const std::function<void(Selection)> &accept,
                   const std::stop_token &stop)
{
    Selector(model, installation, accept, stop).select(settings);
}

} // namespace nnpipe
