#pragma once

#include <string>

#include <opencv2/dnn/dnn.hpp>

#include "backends/common/adapter.h"

namespace nnpipe::backend::opencv {

/* What the delegate names. OpenCV goes back to the CPU for any that it lacks, so this checks. */
struct Target {
    const char *name;
    cv::dnn::Backend backend;
    cv::dnn::Target target;
    /* What OpenCV must be built with. */
    const char *needs;

    /* Throws unless it is usable. Null is the CPU. */
    static const Target &find(const char *delegate);
    static void probe(const NnpipeProbe &probe);

    bool isCpu() const { return target == cv::dnn::DNN_TARGET_CPU; }
    std::string device() const;
    /* After a run, throws if the network has left this target. */
    void confirm(cv::dnn::Net &net) const;
    /* The layers that say that they can run here, or -1 if they decide in each run. */
    int32_t countLayers(cv::dnn::Net &net) const;
};

} // namespace nnpipe::backend::opencv
