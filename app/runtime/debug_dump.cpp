#include "app/runtime/debug_dump.h"

#include <algorithm>
#include <fstream>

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

DebugDump::DebugDump(const FlowConfig &flow, const std::string &input, const std::string &model,
                     Section section, Console &console)
    : flow_(flow), section_(section),
      folder_(flow.debug.folder / "cpp" / asFileName(input) / asFileName(model)), console_(console)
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
    const auto probe = [](GstPad *, GstPadProbeInfo *info, gpointer self) noexcept {
        static_cast<DebugDump *>(self)->write(GST_PAD_PROBE_INFO_BUFFER(info));
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "src")).get(),
                      GST_PAD_PROBE_TYPE_BUFFER, probe, this, nullptr);
}

void DebugDump::write(GstBuffer *buffer)
{
    frames_++;
    if (frames_ < flow_.debug.firstFrame || frames_ > flow_.debug.lastFrame || failed_)
        return;
    const std::string text = describe(buffer);
    if (text.empty())
        return;
    const char *inference = std::array{"pre", "infer", "post"}.at(static_cast<size_t>(section_));
    const Path path =
        folder_ / fmt::format("{}_{}_{}.txt", asFileName(flow_.name), inference, frames_);
    failed_ = !(std::ofstream(path) << text << std::flush);
    if (failed_)
        console_.say(
            Level::Warning,
            path.string() +
                ": cannot write this, so the dumps end here. Free some space, or set end_frame.");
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
             section_ == Section::Preprocess ? Tensors{inference.input} : inference.outputs)
            append(text, tensor);
    }
    return text;
}

} // namespace nnpipe::app
