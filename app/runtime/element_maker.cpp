#include "app/runtime/element_maker.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "gst/common/bin_elements.h"

namespace nnpipe::app {

namespace {

std::string remedyForMissing(const std::string &factory)
{
    static const std::map<std::string, std::string> kPackages = {
        {"plugins-base", "appsrc decodebin videoconvert videoconvertscale videotestsrc compositor"},
        {"plugins-good", "v4l2src rtspsrc souphttpsrc jpegdec jpegenc pngdec pngenc imagefreeze "
                         "multifilesrc multifilesink mp4mux qtmux matroskamux webmmux udpsink "
                         "rtph264pay multipartmux videoflip"},
        {"plugins-bad", "kmssink waylandsink h264parse h265parse bayer2rgb"},
        {"libcamera", "libcamerasrc"},
        {"x", "ximagesink"}};
    for (const auto &[package, factories] : kPackages) {
        if (std::ranges::count(words(factories), factory) > 0)
            return fmt::format("Install gstreamer1.0-{}.", package);
    }
    const auto near = nearestSpelling(factory, {"kmssink", "window", "remote", "fakesink"});
    return near ? fmt::format("Did you mean '{}'?", *near)
                : "Check its name, or install its plugin.";
}

ObjectPtr<GstElement> owned(GstElement *floating)
{
    return ObjectPtr<GstElement>(floating ? GST_ELEMENT(gst_object_ref_sink(floating)) : nullptr);
}

ObjectPtr<GstElement> parseFragment(const std::string &text)
{
    /* The parser takes caps only between two elements. */
    const auto isCaps = [](const std::string &link) {
        return link.substr(0, link.find_first_of("=,")).find('/') != std::string::npos;
    };
    const std::string whole = (isCaps(text.substr(0, text.find('!'))) ? "identity ! " : "") + text +
                              (isCaps(text.substr(text.rfind('!') + 1)) ? " ! identity" : "");
    GError *failure = nullptr;
    ObjectPtr<GstElement> bin = owned(gst_parse_bin_from_description_full(
        whole.c_str(), FALSE, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &failure));
    const Handle<GError, g_error_free> error(failure);
    if (!bin || error || !GST_IS_BIN(bin.get()) || !GST_BIN_CHILDREN(bin.get()))
        throw Error(ErrorKind::Pipeline,
                    "GStreamer cannot make this fragment: {}. Try it with gst-launch-1.0.",
                    error ? error->message : "it has no element");
    return bin;
}

bool makesPadsLater(GstElement *element)
{
    for (GList *item = gst_element_get_pad_template_list(element); item; item = item->next) {
        if (GST_PAD_TEMPLATE_DIRECTION(item->data) == GST_PAD_SRC &&
            GST_PAD_TEMPLATE_PRESENCE(item->data) == GST_PAD_SOMETIMES)
            return true;
    }
    return false;
}

bool isForSound(GstPad *pad)
{
    const CapsPtr offered(gst_pad_query_caps(pad, nullptr));
    return gst_caps_get_size(offered.get()) > 0 &&
           g_str_has_prefix(gst_structure_get_name(gst_caps_get_structure(offered.get(), 0)),
                            "audio/");
}

/* A Jetson's decoders give memory that only nvvidconv can read. Null for any other pad. */
ObjectPtr<GstPad> addNvmmConverter(GstElement *element, GstPad *pad)
{
    const CapsPtr offered(gst_pad_query_caps(pad, nullptr));
    const ObjectPtr<GstObject> bin(gst_object_get_parent(GST_OBJECT(element)));
    const bool isNvmm =
        gst_caps_get_size(offered.get()) > 0 &&
        gst_caps_features_contains(gst_caps_get_features(offered.get(), 0), "memory:NVMM");
    const ObjectPtr<GstElement> converter =
        owned(isNvmm && bin ? gst_element_factory_make("nvvidconv", nullptr) : nullptr);
    if (!converter || !gst_bin_add(GST_BIN(bin.get()), converter.get()))
        return nullptr;
    gst_element_sync_state_with_parent(converter.get());
    gst_pad_link(pad, ObjectPtr<GstPad>(gst_element_get_static_pad(converter.get(), "sink")).get());
    return ObjectPtr<GstPad>(gst_element_get_static_pad(converter.get(), "src"));
}

/* Any video after the first stays unlinked, and so does sound unless `next` asks for it. */
void linkNewPad(GstElement *element, GstPad *pad, gpointer next)
{
    const ObjectPtr<GstPad> sink(gst_element_get_static_pad(GST_ELEMENT(next), "sink"));
    if (!sink || !GST_PAD_IS_SRC(pad) || gst_pad_is_linked(pad) || gst_pad_is_linked(sink.get()) ||
        (isForSound(pad) && !isForSound(sink.get())))
        return;
    const ObjectPtr<GstPad> converted =
        isMadeBy(element, "decodebin") ? addNvmmConverter(element, pad) : nullptr;
    gst_pad_link_maybe_ghosting(converted ? converted.get() : pad, sink.get());
}

/* The element of a fragment that is to be linked. A bin lists its newest child first. */
GstElement *openEndOf(GstElement *element, GstPadDirection direction)
{
    if (G_OBJECT_TYPE(element) != GST_TYPE_BIN)
        return element;
    if (const ObjectPtr<GstPad> pad{gst_bin_find_unlinked_pad(GST_BIN(element), direction)};
        pad && (direction == GST_PAD_SINK ||
                !makesPadsLater(GST_ELEMENT(GST_BIN_CHILDREN(element)->data))))
        return GST_PAD_PARENT(pad.get());
    return GST_ELEMENT(GST_BIN_CHILDREN(element)->data);
}

} // namespace

void linkElements(GstElement *from, GstElement *to)
{
    GstElement *first = openEndOf(from, GST_PAD_SRC);
    GstElement *second = openEndOf(to, GST_PAD_SINK);
    if (makesPadsLater(first))
        g_signal_connect_object(first, "pad-added", G_CALLBACK(linkNewPad), second,
                                GConnectFlags());
    else if (!gst_element_link(first, second))
        throw Error(ErrorKind::Pipeline,
                    "GStreamer cannot link {} to {}. Check the format, and that a source gives "
                    "video and a sink takes raw video.",
                    GST_OBJECT_NAME(first), GST_OBJECT_NAME(second));
}

void setProperty(GstElement *element, const Property &property)
{
    GObject *holder = G_OBJECT(element);
    GParamSpec *spec =
        g_object_class_find_property(G_OBJECT_GET_CLASS(element), property.name.c_str());
    GObject *child = nullptr;
    if (!spec && GST_IS_CHILD_PROXY(element) &&
        gst_child_proxy_lookup(GST_CHILD_PROXY(element), property.name.c_str(), &child, &spec))
        holder = child;
    const Handle<GObject, g_object_unref> held(child);

    const std::string origin = property.origin.empty() ? "" : property.origin + ": ";
    const char *factory = GST_OBJECT_NAME(gst_element_get_factory(element));
    if (!spec || !(spec->flags & G_PARAM_WRITABLE))
        throw Error(ErrorKind::Settings,
                    "{}{} has no property '{}' to set. 'gst-inspect-1.0 {}' lists them.", origin,
                    factory, property.name, factory);

    GValue value = G_VALUE_INIT;
    const Handle<GValue, g_value_unset> initialised(g_value_init(&value, spec->value_type));
    /* GStreamer's own reader would take quotes off a string. */
    if (spec->value_type == G_TYPE_STRING)
        g_value_set_string(&value, property.value.c_str());
    else if (spec->value_type == GST_TYPE_STRUCTURE)
        g_value_take_boxed(&value, gst_structure_from_string(property.value.c_str(), nullptr));
    else if (!gst_value_deserialize_with_pspec(&value, property.value.c_str(), spec) ||
             g_param_value_validate(spec, &value))
        throw Error(ErrorKind::Settings,
                    "{}'{}' is not a valid {} for {}. 'gst-inspect-1.0 {}' shows what it takes.",
                    origin, property.value, property.name, factory, factory);
    g_object_set_property(holder, spec->name, &value);
}

bool changeSettings(GstElement *element, std::vector<Property> &current,
                    const std::vector<Property> &wanted)
{
    bool changed = false;
    for (size_t i = 0; i < wanted.size(); i++) {
        const auto &[name, value, origin] = wanted[i];
        if (std::exchange(current.at(i).value, value) == value)
            continue;
        const Key::Type type = findKey(name)->type;
        const char *unset = type == Key::Type::Text ? "" : type == Key::Type::Flag ? "false" : "-1";
        setProperty(element, {name, value.empty() ? unset : value});
        changed = true;
    }
    return changed;
}

ObjectPtr<GstElement> makeElement(const ElementSpec &node)
{
    if (node.kind == ElementSpec::Kind::Fragment)
        return parseFragment(node.text);
    if (node.kind == ElementSpec::Kind::Caps)
        return makeElement({"capsfilter", {{"caps", node.text}}});

    ObjectPtr<GstElement> element = owned(gst_element_factory_make(node.text.c_str(), nullptr));
    if (!element)
        throw Error(ErrorKind::Pipeline, "GStreamer has no element '{}'. {}", node.text,
                    remedyForMissing(node.text));
    for (const Property &property : node.properties) {
        if (!isForPad(property))
            setProperty(element.get(), property);
    }
    return element;
}

GstElement *appendElements(GstElement *bin, const ElementList &elements, GstElement *last)
{
    for (const ElementSpec &node : elements) {
        const ObjectPtr<GstElement> next = makeElement(node);
        if (!gst_bin_add(GST_BIN(bin), next.get()))
            throw Error(ErrorKind::Pipeline, "Two elements are called {}. Rename one.",
                        GST_OBJECT_NAME(next.get()));
        if (last)
            linkElements(last, next.get());
        for (const Property &property : node.properties) {
            if (isForPad(property))
                setProperty(next.get(), property);
        }
        last = next.get();
    }
    return last;
}

} // namespace nnpipe::app
