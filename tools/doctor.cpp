/* nnpipe doctor. It gathers a report as JSON, and the text is made from that. */

#include <algorithm>

#include "app/validation/devices.h"
#include "base/error.h"
#include "gst/common/handles.h"
#include "gst/elements.h"
#include "gst/gl/gl_module.h"
#include "gst/postproc/dma_heap.h"
#include "publish/broker_loader.h"
#include "runtime/probe.h"
#include "tools/subcommands.h"
#include "tools/support/command.h"

namespace nnpipe {

namespace {

struct Element {
    const char *name;
    const char *use;
    /* Debian's, or null for ours. */
    const char *package;
};

constexpr std::array<Element, 14> kElements = {{
    {"nnpreproc", "the tensor", nullptr},
    {"nninfer", "the model", nullptr},
    {"nnpostproc", "results and drawing", nullptr},
    {"appsrc", "nnpipe eval", "gstreamer1.0-plugins-base"},
    {"decodebin", "video files", "gstreamer1.0-plugins-base"},
    {"videoconvert", "other pixel formats", "gstreamer1.0-plugins-base"},
    {"v4l2src", "cameras", "gstreamer1.0-plugins-good"},
    {"jpegdec", "MJPEG cameras and pictures", "gstreamer1.0-plugins-good"},
    {"rtspsrc", "network cameras", "gstreamer1.0-plugins-good"},
    {"autovideosink", "a window", "gstreamer1.0-plugins-good"},
    {"kmssink", "a display with no desktop", "gstreamer1.0-plugins-bad"},
    {"h264parse", "H.264 streams", "gstreamer1.0-plugins-bad"},
    {"avdec_h264", "H.264 with no hardware decoder", "gstreamer1.0-libav"},
    {"libcamerasrc", "CSI cameras", "gstreamer1.0-libcamera"},
}};

Json jsonOf(const Finding &finding)
{
    return {{"name", finding.name}, {"usable", finding.usable}, {"detail", finding.detail}};
}

Json listOf(const std::vector<Finding> &report)
{
    Json list = Json::array();
    for (const Finding &finding : report)
        list.push_back(jsonOf(finding));
    return list;
}

Json examineRuntimes()
{
    Json list = Json::array();
    for (const Manifest &backend : findBackends(installation())) {
        const BackendReport found = probeBackend(backend, installation());
        const bool usable = found.problem.empty();
        Json entry =
            jsonOf({backend.name, usable, usable ? "version " + found.version : found.problem});
        entry["version"] = usable ? Json(found.version) : Json();
        entry["remote"] = backend.reads == std::vector<std::string>{"url"};
        entry["delegates"] = Json::array();
        for (const DelegateFinding &delegate : found.delegates)
            entry["delegates"].push_back(jsonOf({delegate.name, delegate.usable, delegate.detail}));
        list.push_back(std::move(entry));
    }
    return list;
}

Json examinePublishers()
{
    Json list = Json::array();
    for (const char *protocol : {"mqtt", "kafka", "webhook"}) {
        try {
            loadBrokerModule(protocol, installation());
            list.push_back(
                jsonOf({protocol, true,
                        fmt::format("for results={}://",
                                    g_str_equal(protocol, "webhook") ? "http" : protocol)}));
        } catch (const Error &error) {
            list.push_back(jsonOf({protocol, false, error.what()}));
        }
    }
    return list;
}

Json examineDeviceMemory()
{
    std::vector<Finding> found = {
        {"cpu", true,
         "makes the tensors by default, and copies the rows that it needs of a DMA-BUF once"}};
    try {
        const GlModule::Driver driver = GlModule::load(installation()).findDriver();
        found.push_back({"gl", true, "for GL memory and preprocessor=gl, on " + driver.name});
        found.push_back({"gl-import", driver.importsDmaBuf,
                         driver.importsDmaBuf
                             ? "the driver can take a DMA-BUF with no copy; import-copied in "
                               "nnpreproc's stats says whether it did"
                             : "the driver cannot import a DMA-BUF, so preprocessor=gl copies it"});
    } catch (const Error &error) {
        found.push_back({"gl", false, error.what()});
    }
    const std::string heap = DmaHeap::findDevice();
    found.push_back({"dma-heap", !heap.empty(),
                     fmt::format("{}, for drawing on a DMA-BUF that is still in use",
                                 heap.empty() ? "/dev/dma_heap" : heap)});
    return listOf(found);
}

Json examineElements()
{
    Json list = Json::array();
    for (const Element &element : kElements) {
        const bool found =
            ObjectPtr<GstElementFactory>(gst_element_factory_find(element.name)) != nullptr;
        const std::string remedy =
            element.package ? fmt::format("Install {}.", element.package)
                            : "Add the folder with libgstnnpipe.so to GST_PLUGIN_PATH; in a "
                              "checkout, use scripts/env.";
        list.push_back(jsonOf({element.name, found,
                               fmt::format("for {}{}", element.use, found ? "" : ". " + remedy)}));
        list.back()["required"] = !element.package;
    }
    return list;
}

void printFinding(const Json &finding, size_t indent)
{
    constexpr size_t kNameColumns = 18;
    fmt::print("{:{}}{:<8} {:<{}} {}\n", "", indent,
               finding["usable"].get<bool>() ? "ok" : "missing", finding["name"].get<std::string>(),
               kNameColumns - indent, finding["detail"].get<std::string>());
}

void printSection(const char *title, const Json &report, const char *ifNone = "")
{
    fmt::print("\n{}\n", title);
    if (report.empty())
        fmt::print("  {}\n", ifNone);
    for (const Json &finding : report) {
        printFinding(finding, 2);
        for (const Json &delegate : finding.value("delegates", Json::array()))
            printFinding(delegate, 6);
    }
}

} // namespace

bool runDoctor(const DoctorOptions &options)
{
    gst_init(nullptr, nullptr);
    Json report = {{"version", NNPIPE_VERSION},          {"runtimes", examineRuntimes()},
                   {"publishers", examinePublishers()},  {"cameras", listOf(findCameras())},
                   {"displays", listOf(findDisplays())}, {"elements", examineElements()}};
    report["device_memory"] = examineDeviceMemory();
    report["gstreamer"] = StringPtr(gst_version_string()).get();

    const auto isUsable = [](const Json &finding) { return finding["usable"].get<bool>(); };
    const bool runs = std::ranges::any_of(report["runtimes"], [&](const Json &runtime) {
        /* That needs no library, and says nothing of what this machine can run. */
        return isUsable(runtime) && runtime["remote"] == false;
    });
    const bool plugin = std::ranges::all_of(report["elements"], [&](const Json &element) {
        return isUsable(element) || element["required"] == false;
    });
    report["ready"] = runs && plugin;
    if (options.json) {
        printJson(report);
        return runs && plugin;
    }

    fmt::print("nnpipe {} on {}\n", NNPIPE_VERSION, report["gstreamer"].get<std::string>());
    printSection("Runtimes, and their delegates", report["runtimes"]);
    printSection("Publishers", report["publishers"]);
    printSection("Cameras", report["cameras"],
                 "None. Plug one in, or pass /dev/video0 to the container. Files and videotestsrc "
                 "need none.");
    printSection(
        "Displays", report["displays"],
        "None. Write a video file, or only results with nnpostproc results=FILE ! fakesink.");
    printSection("Frames in device memory", report["device_memory"]);
    printSection("GStreamer elements", report["elements"]);
    fmt::print("\n{}\n", !runs     ? "Not ready: no runtime is usable."
                         : !plugin ? "Not ready: GStreamer does not find the plugin."
                                   : "Ready. What is missing above is optional.");
    return runs && plugin;
}

} // namespace nnpipe
