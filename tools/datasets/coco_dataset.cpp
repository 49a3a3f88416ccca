#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "eval/coco_map.h"
#include "tools/datasets/dataset.h"

namespace nnpipe {

namespace {

Path findAnnotations(const Path &given)
{
    if (!isDirectory(given))
        return given;
    std::vector<Path> all;
    std::vector<Path> likely;
    for (const Path &folder : {given, given / "annotations"}) {
        for (const Path &file : isDirectory(folder) ? listFolder(folder) : std::vector<Path>()) {
            if (toLower(file.extension().string()) != ".json")
                continue;
            all.push_back(file);
            if (containsAny(file.filename().string(), {"instances", "annotations"}))
                likely.push_back(file);
        }
    }
    if (all.size() != 1 && likely.size() != 1)
        throw Error(ErrorKind::NotFound,
                    "{}: found {} JSON files, but a detector needs one with boxes in COCO's "
                    "format. Name that file.",
                    given.string(), all.size());
    return likely.size() == 1 ? likely[0] : all[0];
}

class CocoBoxes final : public Dataset
{
public:
    CocoBoxes(const EvalOptions &options, Subject subject)
        : options_(options), subject_(std::move(subject)), file_(findAnnotations(options.dataset))
    {
        const Json json = readJson(file_, "annotation file");
        try {
            readPictures(json.at("images"));
            for (const Json &category : json.at("categories"))
                names_[category.at("id")] = comparable(category.value("name", ""));
            for (const Json &annotation : json.at("annotations"))
                readTruth(annotation);
        } catch (const Json::exception &error) {
            throw Error(ErrorKind::Settings,
                        "{}: this is not in COCO's format ({}). It needs images with id and "
                        "file_name, categories "
                        "with id, and annotations with image_id, category_id and bbox.",
                        file_.string(), error.what());
        }
        if (truths_.empty())
            throw Error(ErrorKind::Settings, "{}: the pictures have no boxes. Use a labelled set.",
                        file_.string());
    }

    void add(size_t picture, const FrameResults &results) override
    {
        const Size stated = sizes_[picture];
        if (stated != Size() && stated != results.frame)
            throw Error(
                ErrorKind::Settings,
                "{}: the picture is {}x{}, but {} says {}x{}. Use the pictures that were labelled, "
                "without an Exif rotation.",
                pictures()[picture].string(), results.frame.width, results.frame.height,
                file_.string(), stated.width, stated.height);
        for (const Detection &found : results.detections.value_or(std::vector<Detection>())) {
            const Box &box = found.box;
            const double width = static_cast<double>(box.x2) - box.x1;
            const double height = static_cast<double>(box.y2) - box.y1;
            detections_.push_back({ids_[picture], found.category.classId, box.x1, box.y1, width,
                                   height, width * height, false, found.score});
            labels_[found.category.classId] = comparable(found.category.label);
        }
    }

    void finish(Json &report) override
    {
        const std::string numbering =
            options_.classIds == "auto" ? likeliestNumbering() : options_.classIds;
        for (CocoBox &found : detections_)
            found.category = categoryOf(found.category, numbering).value_or(kNoCategory);
        std::erase_if(detections_,
                      [](const CocoBox &found) { return found.category == kNoCategory; });
        if (!options_.saveDetections.empty())
            saveDetections();

        const CocoScores scores = scoreCoco(truths_, detections_);
        report["class_ids"] = numbering;
        report["boxes"] = truths_.size();
        report["detections"] = detections_.size();
        for (const auto &[name, score] :
             {std::pair("map", scores.map), std::pair("map_50", scores.map50),
              std::pair("map_75", scores.map75), std::pair("map_small", scores.small),
              std::pair("map_medium", scores.medium), std::pair("map_large", scores.large)}) {
            if (score)
                report[name] = *score;
        }
    }

private:
    static constexpr int64_t kNoCategory = std::numeric_limits<int64_t>::min();

    void readPictures(const Json &images)
    {
        const Path folder = !options_.images.empty() ? Path(options_.images)
                            : isDirectory(options_.dataset)
                                ? Path(options_.dataset)
                                : std::filesystem::absolute(file_).parent_path();
        std::map<Path, Path> byName;
        for (const Path &picture : picturesUnder(folder))
            byName.emplace(picture.filename(), picture);
        for (const Json &image : images) {
            if (options_.limit > 0 && ids_.size() == options_.limit)
                break;
            std::string name = image.at("file_name");
            std::replace(name.begin(), name.end(), '\\', '/');
            const auto found = byName.find(Path(name).filename());
            if (!isFile(folder / name) && found == byName.end())
                throw Error(
                    ErrorKind::NotFound,
                    "{}: the picture {} is not in {}. Name the pictures' folder with --images.",
                    file_.string(), name, folder.string());
            addPicture(isFile(folder / name) ? folder / name : found->second);
            ids_.push_back(image.at("id"));
            sizes_.push_back({image.value("width", 0), image.value("height", 0)});
        }
        sortedIds_ = ids_;
        std::sort(sortedIds_.begin(), sortedIds_.end());
    }

    void readTruth(const Json &annotation)
    {
        const Json &box = annotation.at("bbox");
        CocoBox truth{annotation.at("image_id"),
                      annotation.at("category_id"),
                      box.at(0),
                      box.at(1),
                      box.at(2),
                      box.at(3)};
        truth.area = annotation.value("area", truth.width * truth.height);
        const Json crowd = annotation.value("iscrowd", Json(0));
        truth.crowd = crowd != 0 && crowd != false;
        if (names_.contains(truth.category) &&
            std::binary_search(sortedIds_.begin(), sortedIds_.end(), truth.image))
            truths_.push_back(truth);
    }

    std::optional<int64_t> categoryOf(int64_t classId, const std::string &numbering) const
    {
        int64_t place = 0;
        for (const auto &[id, name] : names_) {
            if (numbering == "order"  ? place++ == classId
                : numbering == "name" ? !name.empty() && name == labels_.at(classId)
                                      : id == classId + (numbering == "id" ? 0 : 1))
                return id;
        }
        return std::nullopt;
    }

    /* Names may differ in spelling, so a numbering that the number of classes suits comes first. */
    std::string likeliestNumbering() const
    {
        const auto classes =
            static_cast<int64_t>(subject_.classes > 0 ? subject_.classes : subject_.labels.size());
        const int64_t lastId = names_.rbegin()->first;
        const auto hasCategory = [&](const auto &label) {
            return categoryOf(label.first, "name").has_value();
        };
        for (const auto &[numbering, count] :
             {std::pair("order", std::ssize(names_)), std::pair("id", lastId + 1),
              std::pair("id-1", lastId)}) {
            std::string tried = numbering;
            const auto contradicts = [&](const auto &label) {
                return hasCategory(label) &&
                       categoryOf(label.first, "name") != categoryOf(label.first, tried);
            };
            if ((classes == count || classes == 0) &&
                std::none_of(labels_.begin(), labels_.end(), contradicts)) {
                if (classes == 0)
                    remark("the model shows neither names nor a number of classes, so its ids are "
                           "taken to follow the "
                           "categories' order. If they do not, set labels or --class-ids.");
                return tried;
            }
        }
        if (!labels_.empty() && std::none_of(labels_.begin(), labels_.end(), hasCategory))
            throw Error(ErrorKind::Settings,
                        "{}: neither the names nor the number of the model's {} classes suit these "
                        "{} categories. "
                        "Set labels to the categories' names, or --class-ids.",
                        file_.string(), classes, names_.size());
        return "name";
    }

    void saveDetections() const
    {
        Json list = Json::array();
        for (const CocoBox &found : detections_)
            list.push_back({{"image_id", found.image},
                            {"category_id", found.category},
                            {"bbox", {found.x, found.y, found.width, found.height}},
                            {"score", found.score}});
        writeFile(options_.saveDetections, list.dump());
    }

    const EvalOptions &options_;
    Subject subject_;
    Path file_;
    /* For each picture. */
    std::vector<int64_t> ids_;
    std::vector<Size> sizes_;
    std::vector<int64_t> sortedIds_;
    /* The categories' names by id, and the names of the classes that the model has reported. */
    std::map<int64_t, std::string> names_;
    std::map<int64_t, std::string> labels_;
    std::vector<CocoBox> truths_;
    /* Until the end, their category is the model's class. */
    std::vector<CocoBox> detections_;
};

} // namespace

std::unique_ptr<Dataset> openCocoBoxes(const EvalOptions &options, Subject subject)
{
    return std::make_unique<CocoBoxes>(options, std::move(subject));
}

} // namespace nnpipe
