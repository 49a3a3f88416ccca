#include "backends/opencv/target.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <opencv2/core/ocl.hpp>
#include <strings.h>

namespace nnpipe::backend::opencv {

namespace {

namespace dnn = cv::dnn;

constexpr std::array<Target, 8> kTargets = {{
    {"none", dnn::DNN_BACKEND_OPENCV, dnn::DNN_TARGET_CPU, ""},
    {"opencl", dnn::DNN_BACKEND_OPENCV, dnn::DNN_TARGET_OPENCL, "OpenCL"},
    {"opencl-fp16", dnn::DNN_BACKEND_OPENCV, dnn::DNN_TARGET_OPENCL_FP16, "OpenCL"},
    {"cuda", dnn::DNN_BACKEND_CUDA, dnn::DNN_TARGET_CUDA, "CUDA and cuDNN"},
    {"cuda-fp16", dnn::DNN_BACKEND_CUDA, dnn::DNN_TARGET_CUDA_FP16, "CUDA and cuDNN"},
    {"vulkan", dnn::DNN_BACKEND_VKCOM, dnn::DNN_TARGET_VULKAN, "Vulkan"},
    {"timvx", dnn::DNN_BACKEND_TIMVX, dnn::DNN_TARGET_NPU, "TIM-VX"},
    {"myriad", dnn::DNN_BACKEND_INFERENCE_ENGINE, dnn::DNN_TARGET_MYRIAD, "OpenVINO"},
}};

/* Empty if it is usable. */
std::string whyMissing(const Target &target)
{
    if (target.isCpu())
        return {};
    const std::vector<dnn::Target> available = dnn::getAvailableTargets(target.backend);
    if (std::count(available.begin(), available.end(), target.target) == 0)
        return "OpenCV finds no such device, or was built without " + std::string(target.needs) +
               ". Install the device's driver, and an OpenCV that was built for it.";

    if (target.backend != dnn::DNN_BACKEND_OPENCV ||
        std::getenv("OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES"))
        return {};
    const cv::ocl::Device &device = cv::ocl::Device::getDefault();
    if (device.type() != cv::ocl::Device::TYPE_GPU)
        return "the OpenCL device " + device.name() +
               " is not a GPU. Choose one with OPENCV_OPENCL_DEVICE.";
    if (target.target == dnn::DNN_TARGET_OPENCL_FP16 && !device.isIntel())
        return "OpenCV uses 16-bit floats only on Intel's GPUs. Use opencl.";
    return {};
}

} // namespace

const Target &Target::find(const char *delegate)
{
    if (!delegate || strcasecmp(delegate, "cpu") == 0)
        return kTargets[0];
    std::string names;
    for (const Target &target : kTargets) {
        names += (names.empty() ? "" : ", ") + std::string(target.name);
        if (strcasecmp(delegate, target.name) != 0)
            continue;
        if (const std::string reason = whyMissing(target); !reason.empty())
            throw Failure(NNPIPE_ERROR_DELEGATE, "OpenCV " + cv::getVersionString() +
                                                     " cannot use " + target.name + ": " + reason);
        return target;
    }
    throw Failure(NNPIPE_ERROR_DELEGATE, "the opencv backend has no delegate '" +
                                             std::string(delegate) + "'. Use one of " + names +
                                             ".");
}

void Target::probe(const NnpipeProbe &probe)
{
    for (const Target &target : kTargets) {
        if (target.isCpu())
            continue;
        const std::string reason = whyMissing(target);
        probe.report_delegate(probe.host, target.name, reason.empty(),
                              (reason.empty() ? target.device() : reason).c_str());
    }
}

std::string Target::device() const
{
    if (isCpu())
        return "CPU";
    return backend == dnn::DNN_BACKEND_OPENCV ? cv::ocl::Device::getDefault().name() : name;
}

void Target::confirm(dnn::Net &net) const
{
    const std::vector<std::string> layers = net.getLayerNames();
    if (std::none_of(layers.begin(), layers.end(), [&](const std::string &layer) {
            return net.getLayer(net.getLayerId(layer))->preferableTarget == target;
        }))
        throw Failure(
            NNPIPE_ERROR_DELEGATE,
            "OpenCV " + cv::getVersionString() + " moved the whole model from " + name +
                " to another target. Check the device's driver, or use another delegate.");
}

int32_t Target::countLayers(dnn::Net &net) const
{
    if (backend == dnn::DNN_BACKEND_OPENCV)
        return -1;
    const std::vector<std::string> layers = net.getLayerNames();
    return std::count_if(layers.begin(), layers.end(), [&](const std::string &layer) {
        return net.getLayer(net.getLayerId(layer))->supportBackend(backend);
    });
}

} // namespace nnpipe::backend::opencv
