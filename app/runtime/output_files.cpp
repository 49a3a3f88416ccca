#include "app/runtime/output_files.h"

#include "app/runtime/recording.h"

namespace nnpipe::app {

namespace {

/* An element's location is a format for printf. */
NumberedName numberedNameOf(const std::string &format)
{
    NumberedName name = NumberedName::of(format);
    for (std::string *part : {&name.before, &name.after}) {
        for (size_t at = 0; (at = part->find("%%", at)) != std::string::npos; at++)
            part->erase(at, 1);
    }
    return name;
}

std::string locationOf(GstElement *sink)
{
    char *location = nullptr;
    g_object_get(sink, "location", &location, nullptr);
    const StringPtr owned(location);
    return location ? location : "";
}

std::string withPercentsDoubled(std::string name)
{
    for (size_t at = 0; (at = name.find('%', at)) != std::string::npos; at += 2)
        name.insert(at, 1, '%');
    return name;
}

/* hlssink2 names the files, and a splitmuxsink inside it numbers them. */
NumberedName namesWrittenBy(GstElement *sink)
{
    GstElement *parent = GST_ELEMENT_PARENT(sink);
    return numberedNameOf(locationOf(isMadeBy(parent, "hlssink2") ? parent : sink));
}

bool appends(GstElement *filesink)
{
    gboolean append = FALSE;
    g_object_get(filesink, "append", &append, nullptr);
    return append != FALSE;
}

bool numbersItsFiles(GstElement *sink)
{
    return isMadeBy(sink, "multifilesink") || isMadeBy(sink, "splitmuxsink");
}

/* hlssink makes its multifilesink only when it is ready. */
void forEachSink(const Pipeline &pipeline, const std::function<void(GstElement *)> &visit)
{
    pipeline.forEachElement([](GstElement *element) {
        if (isMadeBy(element, "hlssink"))
            gst_element_set_state(element, GST_STATE_READY);
    });
    pipeline.forEachElement(visit);
}

} // namespace

std::vector<Path> keepEarlierFiles(const Pipeline &pipeline, const std::string &output,
                                   Console &console)
{
    const auto announce = [&](const std::string &file) {
        console.sayOnce(Level::Warning,
                        fmt::format("The output '{}' keeps its earlier files, and goes on in {}",
                                    output, file));
    };
    std::vector<Path> made;
    const auto claim = [&](const std::string &wanted) {
        std::string file = made.emplace_back(claimNewFile(wanted));
        if (file != wanted)
            announce(file);
        return file;
    };
    forEachSink(pipeline, [&](GstElement *element) {
        if (isMadeBy(element, "filesink")) {
            const std::string wanted = locationOf(element);
            if (!appends(element) && !wanted.empty())
                g_object_set(element, "location", claim(wanted).c_str(), nullptr);
        } else if (numbersItsFiles(element)) {
            const char *key = isMadeBy(element, "splitmuxsink") ? "start-index" : "index";
            int first = 0;
            g_object_get(element, key, &first, nullptr);
            const NumberedName name = namesWrittenBy(element);
            if (!name.digits && !name.before.empty() && isMadeBy(element, "splitmuxsink")) {
                g_object_set(element, "location", withPercentsDoubled(claim(name.before)).c_str(),
                             nullptr);
            } else if (const int next = name.digits ? nextNumberFor(name) : 0; next > first) {
                g_object_set(element, key, next, nullptr);
                announce(name.at(next));
            }
        }
    });
    return made;
}

std::vector<NameLock> lockNames(const Pipeline &pipeline)
{
    std::vector<NameLock> locks;
    const auto lockFile = [&](const Path &file) {
        if (!file.empty() && (isFile(file) || !std::filesystem::exists(file)))
            locks.emplace_back(file);
    };
    forEachSink(pipeline, [&](GstElement *element) {
        if (isMadeBy(element, "filesink") && !appends(element))
            lockFile(locationOf(element));
        if (!numbersItsFiles(element))
            return;
        if (const NumberedName name = namesWrittenBy(element); name.digits)
            locks.emplace_back(name);
        else
            lockFile(name.before);
    });
    return locks;
}

} // namespace nnpipe::app
