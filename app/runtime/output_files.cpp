#include "app/runtime/output_files.h"

#include "app/runtime/name_lock.h"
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

/* For as long as the sink exists. */
void reserveNames(GstElement *sink, const NumberedName &name)
{
    g_object_set_data_full(G_OBJECT(sink), "nnpipe-name-lock", new NameLock(name),
                           [](gpointer lock) { delete static_cast<NameLock *>(lock); });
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
    /* It makes its multifilesink only then. */
    pipeline.forEachElement([](GstElement *element) {
        if (isMadeBy(element, "hlssink"))
            gst_element_set_state(element, GST_STATE_READY);
    });
    pipeline.forEachElement([&](GstElement *element) {
        if (isMadeBy(element, "filesink")) {
            gboolean appends = FALSE;
            g_object_get(element, "append", &appends, nullptr);
            const std::string wanted = locationOf(element);
            if (!appends && !wanted.empty())
                g_object_set(element, "location", claim(wanted).c_str(), nullptr);
        } else if (isMadeBy(element, "multifilesink") || isMadeBy(element, "splitmuxsink")) {
            const char *key = isMadeBy(element, "splitmuxsink") ? "start-index" : "index";
            int first = 0;
            g_object_get(element, key, &first, nullptr);
            const NumberedName name = namesWrittenBy(element);
            if (name.digits)
                reserveNames(element, name);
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

} // namespace nnpipe::app
