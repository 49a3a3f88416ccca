#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "runtime/backend_blocks.h"
#include "runtime/worker/shared_block.h"
#include "runtime/worker/worker_link.h"

namespace nnpipe {

/*
 * A session whose backend runs in a worker, with the tensors in shared memory. When the worker
 * fails, that inference is lost and the next one starts a new worker. It runs one inference at a
 * time. For more, several share a loaded model.
 */
class ProcessSession final : public Session
{
public:
    /* Sessions with the same slot and key share one loaded model. */
    struct Place {
        std::shared_ptr<WorkerSlot> slot;
        uint64_t key = 0;
        bool hasOtherModels = false;

        /* With a key that no other has. Without a device, the worker is its own too. */
        static Place make(const Path &program, const std::optional<std::string> &ownedDevice);
    };

    ProcessSession(SessionRequest request, const SessionSettings &settings, Place place,
                   const std::stop_token &stop);
    ~ProcessSession() override;

    const SessionInfo &info() const override { return info_; }
    std::shared_ptr<TensorMemory> allocateInput(size_t bytes) override;
    Tensors run(const Tensors &inputs, Thresholds thresholds, const std::stop_token &stop) override;
    SessionCounters counters() const override;

    /* The same model in a worker of its own. Null if its files have changed, or if it fails. */
    std::unique_ptr<Session> duplicate(const Path &program, const std::stop_token &stop);

private:
    /* What lasts as long as one worker. */
    struct Worker {
        WorkerLink link;
        std::shared_ptr<ReleasedBlocks> released = std::make_shared<ReleasedBlocks>();
        std::vector<MemoryPool> outputPools;
        /* The size of each output's next block, or 0 before its first. */
        std::vector<size_t> outputBytes;
        BackendBlocks blocks;
        bool loaded = false;
    };

    ProcessSession(SessionRequest request, const SessionSettings &settings, Place place,
                   Path folder, std::vector<Shape> warmUpShapes, const std::stop_token &stop);

    Tensors runInTurn(const Tensors &inputs, Thresholds thresholds, const std::stop_token &stop);
    void startWorker();
    std::optional<SessionInfo> awaitInfo(const std::stop_token &stop);
    bool awaitRestart(const std::stop_token &stop);
    void dropWorker();
    /* Called while the error is being handled, which it may throw again. */
    [[noreturn]] void handleFailure(const BackendError &error);

    std::optional<Tensors> infer(const Tensors &inputs, Thresholds thresholds,
                                 const std::stop_token &stop);
    Tensors collect(std::vector<Shape> shapes, std::vector<std::shared_ptr<TensorMemory>> blocks);
    std::shared_ptr<TensorMemory> growOutput(const protocol::Need &need);
    std::shared_ptr<TensorMemory> reachable(const Tensor &input);
    uint64_t share(TensorMemory &memory);
    MemoryPool makePool();

    Timeout loadTimeout(const char *activity) const;
    Timeout runTimeout(const std::vector<Shape> &shapes) const;

    const SessionRequest request_;
    const SessionSettings settings_;
    const Place place_;
    /* Relative paths keep their meaning for a later worker. */
    const Path folder_;
    /* Of the model's files when they were first loaded. */
    const std::string fingerprint_;
    SessionInfo info_;

    std::atomic<uint64_t> allocations_ = 0;
    std::atomic<uint64_t> copies_ = 0;
    std::atomic<uint64_t> restarts_ = 0;
    std::atomic<int> workerId_ = 0;

    /* Guards the two below it, which go with the worker. It may be taken during a run. */
    std::mutex inputMutex_;
    BackendBlocks inputBlocks_;
    MemoryPool inputPool_;

    /* Guards running_. Another stream's run may be a compile of minutes, so a stop ends the wait.
     */
    std::mutex mutex_;
    std::condition_variable_any runEnded_;
    bool running_ = false;

    /* These belong to the thread that has set running_. */
    std::unique_ptr<Worker> worker_;
    /* Of the last run that worked. It is changed under mutex_, so that others can read it. */
    std::vector<Shape> lastShapes_;
    /* Of the last run with each set of input shapes. */
    std::map<std::vector<Shape>, Seconds> durations_;
    /* A device may need a moment after a crash, so a failed restart is not repeated at once. */
    std::chrono::steady_clock::time_point nextStart_;
    int recentFailures_ = 0;
    int runsSinceFailure_ = 0;
    /* Set once there have been too many failures. */
    std::optional<Error> verdict_;
};

} // namespace nnpipe
