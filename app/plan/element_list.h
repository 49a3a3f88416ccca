#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/config/app_config.h"
#include "base/error.h"
#include "core/detector_coverage.h"

/*
 * Pipelines as data. The app makes elements from these, and the gst-launch line is printed from
 * them, so a user's text is only ever a property's value.
 */
namespace nnpipe::app {

/* In bytes, as TI's viewer expects them. */
constexpr size_t kLargestDatagram = 65000;

struct Property {
    /* A pad's property is such as "sink_0::xpos". */
    std::string name;
    std::string value;
    /* Where the user wrote it, if GStreamer has yet to judge it. */
    std::string origin;
};

struct ElementSpec {
    enum class Kind { Element, Caps, Fragment };

    /* The factory's name, the caps or the fragment. */
    std::string text;
    std::vector<Property> properties;
    Kind kind = Kind::Element;
};

using ElementList = std::vector<ElementSpec>;

ElementSpec caps(std::string text);
ElementSpec fragment(std::string text);

/* A scaler and its caps. With both sides it stretches, and with one it keeps the shape. */
ElementList scaledTo(int width, int height);

ElementList &operator+=(ElementList &elements, const ElementList &more);

/* A GstStructure whose fields are strings. */
std::string structureOf(const std::string &name, const Options &fields);

/* What the elements of an input's fragment say of it. */
struct FragmentTraits {
    bool live = false;
    bool network = false;
    /* Each of its sources reads a file or has a number of buffers. */
    bool ends = true;
    /* Its video may have a rotation tag, and nothing in it turns the frames. */
    bool mayNeedTurning = false;
};

/* What the chains depend on. */
struct HostCapabilities {
    std::function<bool(const std::string &factory)> hasElement;
    std::function<bool(const std::string &factory, const std::string &property)> hasProperty;
    std::function<FragmentTraits(const std::string &fragment)> traitsOf;
    /* The name of the DRM driver that has a monitor, or empty. */
    std::string drmDriver;
    /* The element that opens a window on the desktop, or empty if there is no desktop. */
    std::string windowSink;
    /* Where endless inputs keep their counts. */
    Path countsFolder;
    /* Why these elements fail on raw video of this size, or nothing. If unset, all are trusted. */
    std::function<std::string(const ElementList &encoder, Size size)> tryEncoder;
};

/* Both throw for what this machine cannot do, and warn of what it does in another way. */
ElementList sourceElements(const InputConfig &input, const HostCapabilities &host,
                           const MessageCallback &warn);
ElementList sinkElements(const OutputConfig &output, const HostCapabilities &host,
                         const MessageCallback &warn);

/* Its last element gives the video's packets. */
ElementList undecodedRtsp(const std::string &url);

/* For a video file or a download. The last element has a pad for each stream, not decoded. */
ElementList containerElements(const InputConfig &input);

/* For each of the original's sound tracks, what lies between that pad and the output's muxer. */
std::vector<ElementList> soundElements(const OutputConfig &output, const HostCapabilities &host);

/* From I420 to H.264, with a keyframe often enough that a clip can start near any time. */
ElementList clipEncoder(const SaveConfig &save, const HostCapabilities &host,
                        const MessageCallback &warn);

/* Empty if the choice leaves the key unset. */
std::string propertyText(const PropertyOverride &propertyOverride);

/* What is only known of a model once it is loaded. */
struct ModelTraits {
    std::string name;
    bool detector = true;
    /* The entry's settings, over those of the model's description. */
    Description settings;
    /* From any source. Null if it has none. */
    std::shared_ptr<const Labels> labels;
    /* Otherwise `detector` and `labels` say nothing. */
    bool loaded = false;
    std::shared_ptr<const DetectorClasses> classes;
    /* What the model's own files say, and what applies to live keys where nothing is said. */
    Description description;
    Description defaults;
    /* It differs if the model's files or a server's credentials do. */
    std::string weights;
    /* While it is held, the model is not loaded again. */
    std::shared_ptr<const void> scheduler;
    Path file;
    /* That of its family. */
    float usualThreshold = 1;
};

/* The three elements, which are named after `prefix`. `defaults` apply where the model says
 * nothing. */
ElementList modelElements(const ModelConfig &model, const ModelTraits &traits,
                          const std::string &prefix, const std::vector<Property> &defaults);

} // namespace nnpipe::app
