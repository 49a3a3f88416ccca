#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <opencv2/dnn/dnn.hpp>

#include "backends/common/adapter.h"
#include "backends/opencv/model_files.h"

namespace nnpipe::backend::opencv {

/* An imported model, with its ports as the other backends would show them. */
struct Network {
    /* How a port differs from OpenCV's blob. */
    enum class Form : uint8_t {
        Same,
        /* With four dimensions, the port is NHWC and the blob NCHW. */
        ChannelsLast,
        /* The blob has NCHW sizes, but its elements are in the port's order already. */
        Relabelled,
        /* Darknet's decoded rows. See joinRows(). */
        YoloRows,
    };

    struct Port {
        std::string name;
        /* OpenCV's names for it. Only YoloRows has several. */
        std::vector<std::string> blobs;
        Form form = Form::Same;
        NnpipeType type = NNPIPE_TYPE_FLOAT32;
        /* An output's is only what the file declares, if anything. */
        NnpipeShape shape = {};
    };

    cv::dnn::Net net;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    /* Softmaxes that belong on the blob's last axis, which OpenCV runs on its second. */
    std::vector<std::string> lastAxisLayers;

    /* Once the inputs are set, throws if those two axes differ. */
    void checkAxes() const;
    /* Adds the layers that nothing uses as outputs. */
    void addLooseEnds();
};

/* These throw a Failure or OpenCV's own exception. */
Network loadNetwork(const ModelFiles &files, const NnpipeOpenParams &params);
Network loadOnnx(const ModelFiles &files, std::span<const NnpipeTensorInfo> inputs,
                 std::span<const NnpipeTensorInfo> outputs);
Network loadDarknet(const ModelFiles &files, const NnpipeOpenParams &params);
Network loadTensorFlow(const ModelFiles &files, std::span<const NnpipeTensorInfo> inputs,
                       std::span<const NnpipeTensorInfo> knownOutputs,
                       const std::vector<std::string> &outputs);

/*
 * Writes the rows of all heads as one table in YOLOv5's form: the box in pixels, the objectness,
 * and class scores that are not yet multiplied by it.
 */
void joinRows(std::span<const cv::Mat> heads, cv::Size input, float *table);

NnpipeShape shapeOf(const cv::dnn::MatShape &sizes);

} // namespace nnpipe::backend::opencv
