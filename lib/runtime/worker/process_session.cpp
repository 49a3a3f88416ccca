#include "runtime/worker/process_session.h"

#include <algorithm>
#include <cstring>
#include <thread>

#include <nnpipe/backend.h>

namespace nnpipe {

namespace {

using Cause = BackendError::Cause;

/* Compiling for an accelerator can take minutes, but it keeps the processor busy. */
constexpr Seconds kLongestLoad(300);
constexpr Seconds kLongestIdleLoad(30);
constexpr Seconds kLeastRunLimit(5);
/* A backend that waits for a server has a timeout of its own, and gives the better reason. */
constexpr Seconds kBeyondTimeout(5);
constexpr int kRunLimitFactor = 10;
constexpr std::chrono::milliseconds kFirstPause(125);
/* After this many runs in a row, earlier failures no longer count as repeated. */
constexpr int kRunsToForgive = 100;

/* Everything that a worker says is checked, since its memory may be corrupt. */
bool areSound(std::vector<TensorInfo> &ports)
{
    for (TensorInfo &port : ports) {
        if (port.type <= DataType::Unsupported || port.type > DataType::Bool ||
            port.shape.size() > NNPIPE_MAX_RANK)
            return false;
        ChannelQuantization given = std::exchange(port.channels, {});
        const Quantization whole = std::exchange(port.quantization, {});
        port.quantize(given.axis, given.each.empty() ? std::vector{whole} : std::move(given.each));
    }
    return true;
}

std::string fingerprintOf(const SessionRequest &request, const Path &folder)
{
    std::vector<Path> files = request.companions;
    files.push_back(request.file);
    std::string fingerprint;
    for (const Path &file : files) {
        std::error_code failed;
        fingerprint += fmt::format(
            "{} {} ", std::filesystem::file_size(folder / file, failed),
            std::filesystem::last_write_time(folder / file, failed).time_since_epoch().count());
    }
    return fingerprint;
}

Path currentFolder()
{
    std::error_code failed;
    return std::filesystem::current_path(failed);
}

/* A shared worker may have started in another folder. */
SessionRequest withPathsFrom(const Path &folder, SessionRequest request)
{
    for (Path *path : {&request.module, &request.file, &request.compiledCache})
        *path = path->empty() ? *path : folder / *path;
    for (Path &companion : request.companions)
        companion = folder / companion;
    return request;
}

} // namespace

ProcessSession::Place ProcessSession::Place::make(const Path &program,
                                                  const std::optional<std::string> &ownedDevice)
{
    static std::atomic<uint64_t> keys = 0;
    return {ownedDevice ? WorkerSlot::ofDevice(*ownedDevice, program)
                        : std::make_shared<WorkerSlot>(program, currentFolder()),
            ++keys, ownedDevice.has_value()};
}

ProcessSession::ProcessSession(SessionRequest request, const SessionSettings &settings, Place place,
                               const std::stop_token &stop)
    : ProcessSession(std::move(request), settings, std::move(place), currentFolder(), {}, stop)
{
}

ProcessSession::ProcessSession(SessionRequest request, const SessionSettings &settings, Place place,
                               Path folder, std::vector<Shape> warmUpShapes,
                               const std::stop_token &stop)
    : request_(std::move(request)), settings_(settings), place_(std::move(place)),
      folder_(std::move(folder)), fingerprint_(fingerprintOf(request_, folder_)),
      inputPool_(makePool()), lastShapes_(std::move(warmUpShapes))
{
    startWorker();
    std::optional<SessionInfo> loaded = awaitInfo(stop);
    if (!loaded)
        throw Error(ErrorKind::Pipeline, "{}: loading was called off.", request_.file.string());
    info_ = std::move(*loaded);
    worker_->loaded = true;
}

ProcessSession::~ProcessSession()
{
    if (worker_ && worker_->loaded)
        worker_->link.close();
}

std::unique_ptr<Session> ProcessSession::duplicate(const Path &program, const std::stop_token &stop)
{
    const auto isUnchanged = [&] { return fingerprintOf(request_, folder_) == fingerprint_; };
    std::unique_lock lock(mutex_);
    std::vector<Shape> shapes = lastShapes_;
    lock.unlock();
    if (!isUnchanged())
        return nullptr;
    try {
        std::unique_ptr<ProcessSession> other(new ProcessSession(
            request_, settings_, {std::make_shared<WorkerSlot>(program, folder_), place_.key},
            folder_, std::move(shapes), stop));
        const SessionInfo &again = other->info_;
        const bool isSame = isUnchanged() && again.offload == info_.offload &&
                            again.threads == info_.threads && again.outputs == info_.outputs;
        return isSame ? std::move(other) : nullptr;
    } catch (const Error &) {
        return nullptr;
    }
}

std::shared_ptr<TensorMemory> ProcessSession::allocateInput(size_t bytes)
{
    const std::lock_guard lock(inputMutex_);
    const std::shared_ptr<TensorMemory> block = inputBlocks_.acquire(bytes);
    return block ? block : inputPool_.acquire(bytes);
}

SessionCounters ProcessSession::counters() const
{
    return {allocations_, copies_, restarts_, workerId_};
}

Tensors ProcessSession::run(const Tensors &inputs, Thresholds thresholds,
                            const std::stop_token &stop)
{
    {
        std::unique_lock lock(mutex_);
        if (!runEnded_.wait(lock, stop, [&] { return !running_; }))
            throw LostInference({Cause::Crash, request_.file, "the worker is not ready."}, false);
        running_ = true;
    }
    const auto endTurn = [](ProcessSession *self) {
        const std::lock_guard lock(self->mutex_);
        self->running_ = false;
        self->runEnded_.notify_all();
    };
    const std::unique_ptr<ProcessSession, decltype(endTurn)> turn(this);
    return runInTurn(inputs, thresholds, stop);
}

Tensors ProcessSession::runInTurn(const Tensors &inputs, Thresholds thresholds,
                                  const std::stop_token &stop)
{
    if (verdict_)
        throw Error(*verdict_);

    std::optional<Tensors> outputs;
    try {
        if (awaitRestart(stop))
            outputs = infer(inputs, thresholds, stop);
    } catch (const BackendError &error) {
        handleFailure(error);
    } catch (...) {
        /* The worker may be waiting for an answer that will not come. */
        dropWorker();
        throw;
    }
    if (!outputs)
        throw LostInference({Cause::Crash, request_.file, "the worker is not ready."}, false);

    if (recentFailures_ > 0 && ++runsSinceFailure_ >= kRunsToForgive)
        recentFailures_ = 0;
    return std::move(*outputs);
}

void ProcessSession::startWorker()
{
    worker_.reset(new Worker{{place_.slot, request_.backend, request_.file}});
    workerId_ = worker_->link.id();
    worker_->link.begin(loadTimeout("loading the model"));
    worker_->link.send(
        protocol::Open{place_.hasOtherModels ? withPathsFrom(folder_, request_) : request_,
                       lastShapes_, place_.key});
}

std::optional<SessionInfo> ProcessSession::awaitInfo(const std::stop_token &stop)
{
    WorkerLink &link = worker_->link;
    while (std::optional<protocol::Message> answer = link.receive(stop)) {
        if (const auto *lent = std::get_if<protocol::Lend>(&*answer)) {
            worker_->blocks.add(lent->index, link.takeAttached().get(), lent->bytes);
            continue;
        }
        auto info = link.expect<SessionInfo>(std::move(*answer));
        if (!areSound(info.inputs) || !areSound(info.outputs) || info.maxInFlight == 0 ||
            info.maxInFlight > SessionInfo::kMostInFlight)
            link.failGarbled();
        const std::lock_guard lock(inputMutex_);
        inputBlocks_ = worker_->blocks;
        return info;
    }
    return std::nullopt;
}

bool ProcessSession::awaitRestart(const std::stop_token &stop)
{
    /* Another session has reported that failure, and it need not cost this one an inference. */
    if (worker_ && worker_->link.hasBeenKilled())
        dropWorker();
    if (!worker_) {
        while (std::chrono::steady_clock::now() < nextStart_) {
            if (stop.stop_requested())
                return false;
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
        if (fingerprintOf(request_, folder_) != fingerprint_)
            throw Error(ErrorKind::Model,
                        "{}: the worker cannot be replaced, since the model has been changed or "
                        "removed since it was loaded. Restart the pipeline.",
                        request_.file.string());
        restarts_++;
        startWorker();
    }
    if (worker_->loaded)
        return true;
    const std::optional<SessionInfo> answer = awaitInfo(stop);
    if (!answer)
        return false;

    const SessionInfo &again = *answer;
    if (again.inputs != info_.inputs || again.outputs != info_.outputs)
        throw BackendError(Cause::Model, request_.file,
                           "the model has other inputs or outputs than when it was first loaded. "
                           "Restart the pipeline.");
    if (again.offload.offloadedNodes < info_.offload.offloadedNodes)
        throw BackendError(Cause::Delegate, request_.file,
                           fmt::format("the new worker has {}, but the first had {}. Check the "
                                       "device.",
                                       again.offload.describe(), info_.offload.describe()));
    worker_->loaded = true;
    return true;
}

void ProcessSession::dropWorker()
{
    worker_.reset();
    workerId_ = 0;
    /* The next worker warms up for the last shapes only. */
    std::erase_if(durations_, [&](const auto &known) { return known.first != lastShapes_; });
    const std::lock_guard lock(inputMutex_);
    inputBlocks_ = {};
    inputPool_ = makePool();
}

void ProcessSession::handleFailure(const BackendError &error)
{
    /* An outage is not the worker's fault, so it does not count, even if it stops a new one. */
    if (error.cause() == Cause::Unavailable) {
        if (worker_ && !worker_->loaded)
            dropWorker();
        throw;
    }

    /* A runtime that refuses the input in good order would refuse it in a new worker too. */
    const bool orderly = error.cause() != Cause::Contract && error.cause() != Cause::Crash &&
                         error.cause() != Cause::Hang;
    if (orderly && worker_ && worker_->loaded)
        throw;
    if (!orderly && worker_)
        worker_->link.kill();

    if (worker_ && !worker_->loaded)
        nextStart_ =
            std::chrono::steady_clock::now() + kFirstPause * (1 << std::min(recentFailures_, 5));
    dropWorker();
    runsSinceFailure_ = 0;
    /* Until it has run once, the model counts as still loading. */
    if (lastShapes_.empty())
        throw;
    const int allowed = settings_.maxRestarts.valueOr(kDefaultMaxRestarts);
    if (++recentFailures_ <= allowed)
        throw LostInference(error, true);

    verdict_ = Error(ErrorKind::Runtime,
                     "{}: giving up after {} failure{}, since max-restarts is {}. The last: {}",
                     request_.file.string(), recentFailures_, recentFailures_ == 1 ? "" : "s",
                     allowed, error.reason());
    throw Error(*verdict_);
}

std::optional<Tensors> ProcessSession::infer(const Tensors &inputs, Thresholds thresholds,
                                             const std::stop_token &stop)
{
    const auto began = std::chrono::steady_clock::now();
    Worker &worker = *worker_;
    protocol::Run call = {.thresholds = thresholds};
    for (const Tensor &input : inputs)
        call.shapes.push_back(input.info.shape);
    worker.link.begin(runTimeout(call.shapes));

    std::vector<std::shared_ptr<TensorMemory>> held;
    for (const Tensor &input : inputs)
        call.inputs.push_back(share(*held.emplace_back(reachable(input))));

    std::vector<std::shared_ptr<TensorMemory>> blocks(info_.outputs.size());
    worker.outputBytes.resize(blocks.size());
    while (worker.outputPools.size() < blocks.size())
        worker.outputPools.push_back(makePool());
    for (size_t i = 0; i < blocks.size(); i++) {
        if (worker.outputBytes[i] > 0)
            blocks[i] = worker.outputPools[i].acquire(worker.outputBytes[i]);
        call.outputs.push_back(blocks[i] ? share(*blocks[i]) : 0);
    }
    call.released = worker.released->take();
    worker.link.send(call);

    while (std::optional<protocol::Message> answer = worker.link.receive(stop)) {
        if (const auto *need = std::get_if<protocol::Need>(&*answer)) {
            std::shared_ptr<TensorMemory> block = growOutput(*need);
            worker.link.send(protocol::Grant{share(*block)});
            held.push_back(std::exchange(blocks[need->output], std::move(block)));
            continue;
        }
        Tensors outputs = collect(worker.link.expect<protocol::Done>(std::move(*answer)).shapes,
                                  std::move(blocks));
        durations_[call.shapes] = std::chrono::steady_clock::now() - began;
        const std::lock_guard lock(mutex_);
        lastShapes_ = std::move(call.shapes);
        return outputs;
    }
    dropWorker();
    return std::nullopt;
}

Tensors ProcessSession::collect(std::vector<Shape> shapes,
                                std::vector<std::shared_ptr<TensorMemory>> blocks)
{
    if (shapes.size() != blocks.size())
        worker_->link.failGarbled();
    Tensors outputs;
    for (size_t i = 0; i < blocks.size(); i++) {
        const std::optional<size_t> bytes = plausibleBytes(info_.outputs[i].type, shapes[i]);
        if (!bytes || !blocks[i] || *bytes > blocks[i]->size() ||
            shapes[i].size() > NNPIPE_MAX_RANK)
            worker_->link.failGarbled();
        Tensor &output = outputs.emplace_back(info_.outputs[i], std::move(blocks[i]));
        output.info.shape = std::move(shapes[i]);
    }
    return outputs;
}

std::shared_ptr<TensorMemory> ProcessSession::growOutput(const protocol::Need &need)
{
    if (need.output >= info_.outputs.size() ||
        !plausibleBytes(DataType::UInt8, {static_cast<int64_t>(need.bytes)}))
        worker_->link.failGarbled();
    /* A list that grows by a row at a time should not need a new block for each. */
    size_t &bytes = worker_->outputBytes[need.output];
    bytes = std::max<size_t>({need.bytes, std::min<size_t>(2 * bytes, 2 * need.bytes), 1});
    return worker_->outputPools[need.output].acquire(bytes);
}

/* The input's own memory, unless that went to an earlier worker or never was shared. */
std::shared_ptr<TensorMemory> ProcessSession::reachable(const Tensor &input)
{
    const auto *block = dynamic_cast<const SharedBlock *>(input.memory.get());
    if ((block && (block->isFree() || block->belongsTo(*worker_->released))) ||
        worker_->blocks.indexOf(*input.memory))
        return input.memory;
    std::shared_ptr<TensorMemory> copy = allocateInput(input.info.bytes());
    std::memcpy(copy->data(), input.memory->data(), input.info.bytes());
    copy->setPaddingKey(0);
    copies_++;
    return copy;
}

uint64_t ProcessSession::share(TensorMemory &memory)
{
    if (const std::optional<size_t> index = worker_->blocks.indexOf(memory))
        return *index | protocol::Lend::kMark;
    auto &block = static_cast<SharedBlock &>(memory);
    if (block.isFree())
        worker_->link.send(protocol::Block{block.id(), block.size()},
                           block.giveTo(worker_->released).get());
    return block.id();
}

MemoryPool ProcessSession::makePool()
{
    return MemoryPool([this](size_t size) {
        allocations_++;
        return SharedBlock::create(size);
    });
}

Timeout ProcessSession::loadTimeout(const char *activity) const
{
    if (request_.timeout > 0)
        return {activity, "run-timeout", Seconds(request_.timeout) + kBeyondTimeout};
    if (settings_.loadTimeout)
        return {activity, "load-timeout", Seconds(*settings_.loadTimeout)};
    return {activity, "load-timeout", kLongestLoad, kLongestIdleLoad};
}

/* Many delegates compile the model when they first run it at a size. */
Timeout ProcessSession::runTimeout(const std::vector<Shape> &shapes) const
{
    if (request_.timeout > 0)
        return loadTimeout("running the model");
    const auto known = durations_.find(shapes);
    if (known == durations_.end())
        return loadTimeout("running the model for the first time");
    return {"running the model", "run-timeout",
            settings_.runTimeout ? Seconds(*settings_.runTimeout)
                                 : std::max(kLeastRunLimit, kRunLimitFactor * known->second)};
}

} // namespace nnpipe
