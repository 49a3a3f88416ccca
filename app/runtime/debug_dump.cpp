#include "app/runtime/debug_dump.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "base/text.h"
#include "core/picture_tensor.h"
#include "gst/common/handles.h"
#include "gst/meta/metas.h"
#include "publish/json.h"

namespace nnpipe::app {

namespace {

/* A name must not lead out of its folder. */
std::string asFileName(std::string name)
{
    std::ranges::replace(name, '/', '_');
    return name.find_first_not_of('.') == std::string::npos ? "_" + name : name;
}

/* A heading, which numpy.loadtxt passes over, and then a value to a line. */
void append(std::string &text, const Tensor &tensor)
{
    std::string heading = tensor.info.describe();
    std::ranges::replace(heading, '\n', ' ');
    text += "# " + heading + "\n";
    for (const float value : tensor.reals())
        fmt::format_to(std::back_inserter(text), "{}\n", value);
}

} // namespace

DebugDump::DebugDump(const FlowConfig &flow, const SourcePlan &source, const std::string &model,
                     Section section, Console &console)
    : flow_(flow), section_(section), endless_(source.endless),
      folder_(flow.debug.folder / "cpp" / asFileName(source.config.name) / asFileName(model)),
      prefix_(fmt::format("{}_{}_", asFileName(flow.name),
                          std::array{"pre", "infer", "post"}.at(static_cast<size_t>(section)))),
      console_(console)
{
    std::error_code failed;
    std::filesystem::create_directories(folder_, failed);
    if (failed)
        throw Error(
            ErrorKind::Output,
            "{}: cannot make this folder for debug dumps: {}. Set out_dir to a writable one.",
            folder_.string(), failed.message());
}

void DebugDump::watch(GstElement *element)
{
    const auto probe = [](GstPad *pad, GstPadProbeInfo *info, gpointer self) noexcept {
        static_cast<DebugDump *>(self)->write(GST_PAD_PARENT(pad), GST_PAD_PROBE_INFO_BUFFER(info));
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "src")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, probe, this, nullptr);
}

/* A job whose flow has restarted at a reload goes on with its dumps. */
void DebugDump::startAfter(uint64_t frames, std::set<Path> &begun)
{
    if (endless_)
        return;
    frames_ = static_cast<int64_t>(frames);
    hasBegun_ = !begun.insert(folder_ / prefix_).second && frames > 0;
}

/* A job starts its dumps afresh. Those of an endless input never replace an earlier run's. */
void DebugDump::begin()
{
    int lastRun = 0;
    std::error_code failed;
    for (const auto &entry : std::filesystem::directory_iterator(folder_, failed)) {
        const std::string name = entry.path().stem();
        if (!name.starts_with(prefix_) || entry.path().extension() != ".txt")
            continue;
        const std::vector<std::string> numbers = split(name.substr(prefix_.size()), '-');
        if (!parseInteger(numbers[0], 1, INT_MAX))
            continue;
        lastRun = std::max(
            lastRun, numbers.size() > 1 ? parseInteger(numbers[1], 2, INT_MAX / 2).value_or(1) : 1);
        if (!endless_ && numbers.size() == 1)
            std::filesystem::remove(entry.path(), failed);
    }
    if (endless_ && lastRun > 0)
        suffix_ = fmt::format("-{}.txt", lastRun + 1);
}

void DebugDump::write(GstElement *element, GstBuffer *buffer)
{
    if (!std::exchange(hasBegun_, true))
        begin();
    frames_++;
    if (frames_ < flow_.debug.firstFrame || frames_ > flow_.debug.lastFrame || failed_)
        return;
    const std::string text = describe(buffer);
    if (text.empty())
        return;
    const Path path = folder_ / fmt::format("{}{}{}", prefix_, frames_, suffix_);
    failed_ = !(std::ofstream(path) << text << std::flush);
    if (!failed_)
        return;
    const std::string message =
        path.string() +
        ": cannot write this, so the dumps end here. Free some space, or set end_frame.";
    if (endless_)
        console_.say(Level::Warning, message);
    else
        GST_ELEMENT_ERROR(element, RESOURCE, WRITE, ("%s", message.c_str()), (nullptr));
}

/* Empty for a frame that the model skipped. */
std::string DebugDump::describe(GstBuffer *buffer) const
{
    if (section_ == Section::Postprocess)
        return toJson(*ResultsMeta::get(buffer).payload) + "\n";

    std::string text;
    const MetaPayload<InferenceMetaData> work = InferenceMeta::get(buffer);
    for (const Crop &crop : work.payload->own.crops) {
        const Inference &inference = crop.inference;
        for (const Tensor &tensor :
             section_ == Section::Preprocess ? Tensors{inference.input} : inference.outputs) {
            if (blurs_ && mayBePicture(tensor.info))
                console_.sayOnce(Level::Warning,
                                 fmt::format("The dumps in {} leave out the output '{}', since it "
                                             "may be a picture, which cannot be blurred.",
                                             folder_.string(), tensor.info.name));
            else
                append(text, tensor);
        }
    }
    return text;
}

} // namespace nnpipe::app
