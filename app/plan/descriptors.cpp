#include "app/plan/descriptors.h"

#include <algorithm>
#include <set>

#include <sys/resource.h>

#include "base/broker_address.h"

namespace nnpipe::app {

namespace {

/* As counted in /proc while they start. Each bus and each buffer pool takes a pair of sockets. */
constexpr size_t kForTheApp = 40;
constexpr size_t kForInference = 2;
constexpr size_t kForRendering = 4;
constexpr size_t kForAnOutput = 6;
constexpr size_t kForClips = 6;
constexpr size_t kForOriginals = 40;
constexpr size_t kForAFile = 2;
constexpr size_t kForABroker = 5;
constexpr size_t kForAWorker = 6;

/*
 * Workers inherit the limit, and some vendors' libraries go through every descriptor up to it. So
 * it is far above what the largest config takes, but not the billion that a container may allow.
 */
constexpr rlim_t kAmple = 65536;

size_t descriptorsFor(SourceKind kind)
{
    switch (kind) {
    case SourceKind::Image:
    case SourceKind::Sequence:
    case SourceKind::PictureSet:
        return 0;
    case SourceKind::TestPattern:
        return 4;
    case SourceKind::Rtsp:
    case SourceKind::Camera:
    case SourceKind::Libcamera:
        return 20;
    default:
        return 12;
    }
}

} // namespace

size_t descriptorsFor(const Plan &plan)
{
    size_t count = kForTheApp + plan.sinks.size() * kForAnOutput;
    for (const SourcePlan &source : plan.sources)
        count += descriptorsFor(source.config.kind) + (source.original ? kForOriginals : 0);
    std::set<const void *> schedulers;
    std::set<std::string> files;
    for (const InferencePlan &inference : plan.inferences) {
        count += kForInference + (inference.clipEncoder.empty() ? 0 : kForClips);
        for (const RenderPlan &render : inference.renders)
            count += render.elements.empty() ? 0 : kForRendering;
        for (const std::string &destination : inference.destinations)
            count += BrokerAddress::isMeant(destination)
                         ? kForABroker
                         : kForAFile * files.insert(destination).second;
        for (const InferencePlan::ModelStage &modelStage : inference.modelStages) {
            if (schedulers.insert(modelStage.traits.scheduler.get()).second)
                count += kForAWorker * modelStage.settings.inference.instances.valueOr(1);
        }
    }
    return count;
}

void raiseDescriptorLimit()
{
    rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = std::min(limit.rlim_max, std::max(limit.rlim_cur, kAmple));
    setrlimit(RLIMIT_NOFILE, &limit);
}

void validateDescriptors(const Plan &plan, const Path &config)
{
    rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t needed = descriptorsFor(plan);
    if (needed > limit.rlim_max)
        throw Error(ErrorKind::Settings,
                    "{}: this needs about {} open files, but the hard limit is {}. Raise it with "
                    "'ulimit -n' or systemd's LimitNOFILE=, or divide the inputs with --shard.",
                    config.string(), needed, limit.rlim_max);
}

} // namespace nnpipe::app
