#include "results/gallery.h"

#include <algorithm>
#include <list>
#include <mutex>

#include <glib.h>

#include "base/digest.h"
#include "base/text.h"
#include "pictures/picture_file.h"
#include "results/region_alignment.h"
#include "track/appearance.h"

namespace nnpipe {

namespace {

/* Those that cannot be decoded are refused by name, and not left out. */
bool isPictureName(const Path &file)
{
    return std::ranges::count(words(".jpg .jpeg .jfif .png .bmp .webp .heic .tif .tiff .gif .avif"),
                              toLower(file.extension().string())) > 0;
}

/* Detectors miss a face that fills the picture. */
Picture withBorder(const Picture &picture)
{
    const Size size = picture.size;
    return picture.remapped({2 * size.width, 2 * size.height}, [&](int x, int y) {
        return std::pair(std::clamp(x - size.width / 2, 0, size.width - 1),
                         std::clamp(y - size.height / 2, 0, size.height - 1));
    });
}

class ExampleEmbedder
{
public:
    ExampleEmbedder(const ConfiguredModel &embedder, const ConfiguredModel *detector)
        : plan_(*embedder.plan), embedder_(embedder)
    {
        if (detector && plan_.alignment == RegionAlign::Keypoints)
            detector_ = std::make_unique<PictureRunner>(*detector);
    }

    std::vector<float> embed(const Path &file)
    {
        Picture picture = readPicture(file);
        std::optional<Detection> parent;
        /* A picture of the input's own size has been aligned already. */
        if (detector_ && picture.size != plan_.shape.size) {
            parent = onlyObjectIn(picture, file);
            if (!parent)
                parent = onlyObjectIn(picture = withBorder(picture), file);
            if (!parent)
                throw Error(ErrorKind::Settings,
                            "{}: the detector finds nothing in this example, so it cannot be "
                            "aligned. Use a clearer picture, or one that is aligned at {}x{}.",
                            file.string(), plan_.shape.size.width, plan_.shape.size.height);
        }
        Predictions found = embedder_.run(picture, parent ? &*parent : nullptr);
        return std::move(found.embeddings.at(0).values);
    }

private:
    /* Others may be in the background. */
    std::optional<Detection> onlyObjectIn(const Picture &picture, const Path &file)
    {
        std::vector<Detection> found =
            detector_->run(picture).detections.value_or(std::vector<Detection>());
        std::erase_if(found, [&](const Detection &one) {
            return !plan_.settings.regions->matches(one.category.classId, one.category.label);
        });
        std::ranges::sort(found, std::greater(),
                          [](const Detection &one) { return one.box.area(); });
        if (found.size() > 1 && 2 * found[1].box.area() > found[0].box.area())
            throw Error(ErrorKind::Settings,
                        "{}: the detector finds two or more of about one size in this example. "
                        "Crop it to the one that is meant.",
                        file.string());
        return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
    }

    const InputPlan &plan_;
    PictureRunner embedder_;
    std::unique_ptr<PictureRunner> detector_;
};

/* What a gallery's vectors depend on. */
struct GalleryKey {
    std::string fingerprint;
    std::array<const Session *, 2> sessions;
    PreprocessSettings preprocess;

    bool operator==(const GalleryKey &) const = default;
};

} // namespace

std::vector<Gallery::Entry> Gallery::list(const Setting<std::string> &folder)
{
    const char *const remedy = "Give a folder with a subfolder of pictures for each name.";
    if (!isDirectory(*folder))
        throw Error(ErrorKind::NotFound, "{}: {} is not a folder. {}", folder.origin(), *folder,
                    remedy);
    std::vector<Entry> entries;
    for (const Path &path : listFolder(*folder)) {
        if (isFile(path) && isPictureName(path))
            throw Error(ErrorKind::Settings,
                        "{}: this example has no name. Move it into a subfolder that has the name.",
                        path.string());
        if (!isDirectory(path))
            continue;
        const Handle<char, g_free> name(g_utf8_make_valid(path.filename().c_str(), -1));
        Entry &entry = entries.emplace_back(name.get(), listFolder(path));
        std::erase_if(entry.files, std::not_fn(isPictureName));
        if (entry.files.empty())
            throw Error(ErrorKind::Settings,
                        "{}: there is no picture for this name. Add a JPEG or PNG, or remove it.",
                        path.string());
    }
    return entries;
}

std::string Gallery::fingerprintOf(const std::vector<Entry> &entries)
{
    std::string text;
    for (const Entry &entry : entries) {
        for (const Path &file : entry.files) {
            std::error_code failed;
            text += fmt::format(
                "{} {} {}\n", file.string(), std::filesystem::file_size(file, failed),
                std::filesystem::last_write_time(file, failed).time_since_epoch().count());
        }
    }
    return sha256Of(text);
}

std::shared_ptr<const Gallery> Gallery::open(const Setting<std::string> &folder,
                                             const ConfiguredModel &embedder,
                                             const ConfiguredModel *detector)
{
    /* A second stream waits for the first, which is sooner than doing the work again. */
    static std::mutex mutex;
    static std::list<std::pair<GalleryKey, std::weak_ptr<const Gallery>>> opened;
    const std::vector<Entry> entries = list(folder);
    const GalleryKey key = {
        fingerprintOf(entries),
        {&embedder.model->session(), detector ? &detector->model->session() : nullptr},
        embedder.plan->settings};
    const std::lock_guard lock(mutex);
    std::erase_if(opened, [](const auto &one) { return one.second.expired(); });
    for (const auto &[otherKey, other] : opened) {
        if (std::shared_ptr<const Gallery> shared = other.lock(); shared && otherKey == key)
            return shared;
    }

    auto gallery = std::make_shared<Gallery>();
    ExampleEmbedder examples(embedder, detector);
    for (const Entry &entry : entries) {
        for (const Path &file : entry.files)
            gallery->examples_.push_back(
                {static_cast<int>(gallery->names_.size()), examples.embed(file)});
        gallery->names_.push_back(entry.name);
    }
    gallery->settleThreshold();
    opened.emplace_back(key, gallery);
    return gallery;
}

/* Half way from what different names have in common to a perfect match. */
void Gallery::settleThreshold()
{
    /* Vectors with no negative values are this much alike even for different objects. */
    constexpr double kOfPositiveVectors = 0.5;
    constexpr size_t kMostCompared = 64;
    const size_t step = examples_.size() / kMostCompared + 1;
    double sum = 0;
    double pairs = 0;
    for (size_t i = 0; i < examples_.size(); i += step) {
        for (size_t k = 0; k < i; k += step) {
            if (examples_[i].classId == examples_[k].classId)
                continue;
            sum += cosineOf(examples_[i].vector, examples_[k].vector);
            pairs++;
        }
    }
    const bool isPositive = std::ranges::all_of(
        examples_, [](const Example &example) { return std::ranges::min(example.vector) >= 0; });
    const double common =
        std::max(pairs > 0 ? sum / pairs : 0, isPositive ? kOfPositiveVectors : 0);
    usualThreshold_ = static_cast<float>((1 + common) / 2);
}

std::optional<Classification> Gallery::match(const Embedding &embedding,
                                             const Setting<float> &threshold) const
{
    std::optional<Classification> best;
    for (const Example &example : examples_) {
        const float score = std::min(cosineOf(example.vector, embedding.values), 1.0F);
        if (score >= threshold.valueOr(usualThreshold_) && (!best || score > best->score))
            best = {{embedding.model, example.classId, names_[example.classId]}, score};
    }
    return best;
}

} // namespace nnpipe
