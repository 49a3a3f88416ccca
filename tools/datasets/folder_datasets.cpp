/* The labelled sets that are plain folders: pictures sorted by class, and pictures with masks. */

#include <algorithm>
#include <map>

#include "app/runtime/any_picture.h"
#include "base/error.h"
#include "base/text.h"
#include "eval/agreement.h"
#include "tools/datasets/dataset.h"

namespace nnpipe {

namespace {

/* ImageNet's labels list synonyms, and may start with the code that its folders are named by. */
bool isCalled(const std::string &label, const std::string &folder)
{
    std::vector<std::string> names = split(label, ',');
    names.push_back(label);
    if (label.starts_with('n') && parseNumber(label.substr(1, label.find(' ') - 1)))
        names.push_back(label.substr(0, label.find(' ')));
    return std::any_of(names.begin(), names.end(), [&](const std::string &name) {
        return comparable(name) == comparable(folder);
    });
}

class ClassFolders final : public Dataset
{
public:
    ClassFolders(const EvalOptions &options, const Subject &subject)
    {
        std::vector<Path> folders = listFolder(options.dataset);
        std::erase_if(folders, [](const Path &path) { return !isDirectory(path); });
        /* Training tools number the classes by their folders' names, letter by letter. */
        std::sort(folders.begin(), folders.end());
        const std::vector<Truth> truths = truthsOf(folders, subject);
        for (size_t i = 0; i < folders.size(); i++) {
            for (Path &picture : picturesUnder(folders[i])) {
                addPicture(std::move(picture));
                truths_.push_back(truths[i]);
            }
        }
        if (pictures().empty())
            throw Error(
                ErrorKind::NotFound,
                "{}: found no pictures. For a classifier, put them in a folder for each class, "
                "named by its label or id.",
                options.dataset);
        keepFirst(options.limit);
    }

    void add(size_t picture, const FrameResults &results) override
    {
        const Truth &truth = truths_[picture];
        const auto found = results.classifications.value_or(std::vector<Classification>());
        const auto right = std::find_if(found.begin(), found.end(), [&](const Classification &one) {
            return truth.id ? one.category.classId == *truth.id
                            : isCalled(one.category.label, truth.name);
        });
        first_ += right != found.end() && right == found.begin();
        amongFive_ += right != found.end() && right - found.begin() < 5;
    }

    void finish(Json &report) override
    {
        report["top_1"] = first_ / static_cast<double>(pictures().size());
        report["top_5"] = amongFive_ / static_cast<double>(pictures().size());
    }

private:
    struct Truth {
        std::string name;
        /* If absent, the name is a label. */
        std::optional<int> id;
    };

    static std::vector<Truth> truthsOf(const std::vector<Path> &folders, const Subject &subject)
    {
        std::vector<Truth> truths;
        std::vector<Path> unknown;
        for (const Path &folder : folders) {
            Truth &truth = truths.emplace_back(Truth{folder.filename()});
            const auto isIt = [&](const std::string &label) { return isCalled(label, truth.name); };
            if (std::any_of(subject.labels.begin(), subject.labels.end(), isIt))
                continue;
            truth.id = parseInteger(truth.name, 0, static_cast<int>(subject.classes) - 1);
            if (!truth.id)
                unknown.push_back(folder);
        }
        if (unknown.empty())
            return truths;

        const bool imageNet = folders.size() == 1000 && subject.classes == 1001;
        if (unknown.size() != folders.size() || (folders.size() != subject.classes && !imageNet))
            throw Error(
                ErrorKind::Settings,
                "{}: the folder's name is neither a label of the model nor a class id below {}. "
                "Rename it, or set labels.",
                unknown[0].string(), subject.classes);
        remark("no folder is named like a label, so the classes are taken to follow the folders' "
               "order.");
        for (size_t i = 0; i < truths.size(); i++)
            truths[i].id = static_cast<int>(i) + imageNet;
        return truths;
    }

    std::vector<Truth> truths_;
    double first_ = 0;
    double amongFive_ = 0;
};

Path findMaskFolder(const EvalOptions &options)
{
    if (!options.masks.empty())
        return options.masks;
    std::vector<Path> found = listFolder(options.dataset);
    std::erase_if(found, [](const Path &path) {
        return !isDirectory(path) ||
               !containsAny(path.filename().string(),
                            {"mask", "label", "annotation", "segmentationclass"});
    });
    if (found.size() != 1)
        throw Error(
            ErrorKind::NotFound,
            "{}: found {} folders of masks, but a segmenter needs one, with a PNG of class ids for "
            "each picture. Name it with --masks.",
            options.dataset, found.size());
    return found[0];
}

class Masks final : public Dataset
{
public:
    Masks(const EvalOptions &options, const Subject &subject)
        : twoClasses_(subject.classes <= 2 && subject.labels.size() <= 2)
    {
        const Path folder = findMaskFolder(options);
        const Path images = options.images.empty() ? options.dataset : options.images;
        std::map<Path, Path> byStem;
        for (const Path &picture : picturesUnder(images, folder))
            byStem.emplace(picture.stem(), picture);
        masks_ = picturesUnder(folder);
        for (const Path &mask : masks_) {
            if (!byStem.contains(mask.stem()))
                throw Error(ErrorKind::NotFound,
                            "{}: no picture in {} has this mask's name. Name the pictures' folder "
                            "with --images.",
                            mask.string(), images.string());
            addPicture(byStem[mask.stem()]);
        }
        if (masks_.empty())
            throw Error(ErrorKind::NotFound,
                        "{}: found no masks. Put a PNG of class ids there for each picture.",
                        folder.string());
        keepFirst(options.limit);
    }

    void add(size_t picture, const FrameResults &results) override
    {
        const Mask mask = readMask(masks_[picture]);
        if (mask.size != results.frame)
            throw Error(ErrorKind::Settings,
                        "{}: the mask is {}x{}, but its picture is {}x{}. Make them the same size.",
                        masks_[picture].string(), mask.size.width, mask.size.height,
                        results.frame.width, results.frame.height);
        const ClassMap &map = *results.classMaps.at(0);
        auto truth = mask.ids.begin();
        for (int y = 0; y < mask.size.height; y++) {
            for (int x = 0; x < mask.size.width; x++)
                confusion_[{*truth++, map.ids[cellAt(map, {static_cast<float>(x) + 0.5F,
                                                           static_cast<float>(y) + 0.5F})]}]++;
        }
        for (const Segment &segment : results.segments.value_or(std::vector<Segment>()))
            labels_[segment.category.classId] = segment.category.label;
    }

    void finish(Json &report) override
    {
        /* 255 marks pixels to ignore, except in masks that are only black and white. */
        constexpr int kIgnored = 255;
        const bool blackAndWhite =
            twoClasses_ && std::all_of(confusion_.begin(), confusion_.end(), [](const auto &entry) {
                return entry.first.first % kIgnored == 0 && entry.first.second <= 1;
            });
        std::map<int, std::pair<double, double>> sharedAndEither;
        double right = 0;
        double all = 0;
        for (const auto &[classes, pixels] : confusion_) {
            const int truth = blackAndWhite ? classes.first / kIgnored : classes.first;
            if (truth == kIgnored)
                continue;
            sharedAndEither[truth].second += pixels;
            (truth == classes.second ? sharedAndEither[truth].first
                                     : sharedAndEither[classes.second].second) += pixels;
            right += truth == classes.second ? pixels : 0;
            all += pixels;
        }

        double sum = 0;
        Json classes = Json::array();
        for (const auto &[id, pixels] : sharedAndEither) {
            sum += pixels.first / pixels.second;
            classes.push_back(
                {{"class_id", id}, {"label", labels_[id]}, {"iou", pixels.first / pixels.second}});
        }
        if (all == 0)
            throw Error(ErrorKind::Settings,
                        "{}: every pixel of the masks is 255, which is ignored. Use class ids.",
                        masks_[0].parent_path().string());
        report["miou"] = sum / static_cast<double>(sharedAndEither.size());
        report["pixel_accuracy"] = right / all;
        report["classes"] = std::move(classes);
    }

private:
    bool twoClasses_;
    std::vector<Path> masks_;
    /* Pixels by true and found class. */
    std::map<std::pair<int, int>, double> confusion_;
    std::map<int, std::string> labels_;
};

} // namespace

std::unique_ptr<Dataset> openClassFolders(const EvalOptions &options, const Subject &subject)
{
    return std::make_unique<ClassFolders>(options, subject);
}

std::unique_ptr<Dataset> openMasks(const EvalOptions &options, const Subject &subject)
{
    return std::make_unique<Masks>(options, subject);
}

} // namespace nnpipe
