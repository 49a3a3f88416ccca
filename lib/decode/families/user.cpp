/* Takes what the user's own decoder gives, and treats it as a built-in one's. */

#include <algorithm>
#include <map>

#include "core/user_code.h"
#include "decode/families/family.h"
#include "decode/instance_mask.h"
#include "decode/nms.h"

namespace nnpipe {

namespace {

class UserCodeDecoder final : public Decoder
{
public:
    UserCodeDecoder(const Family &family, DecodeContext context)
        : Decoder(family, std::move(context)), code_(this->context().openUserDecoder())
    {
        for (int id = 0; settings().labels && id < std::ssize((*settings().labels)->names); id++)
            idsOfLabels_.emplace(labelOf(id), id);
    }

private:
    void decodeFrame(const Tensors &outputs, const InputMapping &mapping,
                     Predictions &results) override
    {
        Predictions given = code_->decode(outputs, mapping.tensor, threshold());
        const Task task = family().task;
        if (given.detections || givesDetections(task))
            addDetections(placed(suppressed(std::move(listOf(given.detections))), mapping),
                          results);
        if (given.classifications || task == Task::Classification)
            addClassifications(std::move(listOf(given.classifications)), results);
        if (given.texts || task == Task::Text)
            addTexts(std::move(listOf(given.texts)), results);
        for (const std::shared_ptr<const ClassMap> &map : given.classMaps) {
            ClassMap own = *map;
            own.background = settings().background.valueOr(0);
            addClassMap(std::move(own), mapping, results);
        }
    }

    /* The code may give a class by its id, by its label, or by both. */
    void name(Category &category)
    {
        constexpr size_t kMostLabels = 1 << 16;
        if (category.label.empty()) {
            category = categoryOf(category.classId);
            return;
        }
        category.model = context().modelName;
        if (category.classId != 0)
            return;
        const auto unused = static_cast<int>(std::max(idsOfLabels_.size(), context().labelCount()));
        if (idsOfLabels_.size() < kMostLabels || idsOfLabels_.contains(category.label))
            category.classId = idsOfLabels_.emplace(category.label, unused).first->second;
    }

    std::vector<Detection> suppressed(std::vector<Detection> all)
    {
        constexpr float kUsualIou = 0.45F;
        std::erase_if(all, [&](const Detection &one) { return one.score < threshold(); });
        std::vector<Candidate> candidates;
        for (Detection &one : all) {
            name(one.category);
            candidates.push_back({candidates.size(), one.category.classId, one.score, one.box});
        }
        const Suppression suppression = settings().suppression.valueOr(
            settings().iou ? Suppression::PerClass : Suppression::None);
        const std::vector<Candidate> best = nonMaxSuppression(
            std::move(candidates), suppression, settings().iou.valueOr(kUsualIou), kMostDetections);

        std::vector<Detection> kept;
        kept.reserve(best.size());
        for (const Candidate &one : best)
            kept.push_back(std::move(all[one.row]));
        return kept;
    }

    std::vector<Detection> placed(std::vector<Detection> found, const InputMapping &mapping)
    {
        for (Detection &one : found) {
            if (one.children)
                one.children = withModelName(*one.children);
            one.move(mapping.tensorToFrame());
            one.box = one.box.intersected(Box::of(mapping.source));
            if (one.mask)
                one.polygons = outlinesOf(*one.mask);
            one.edit = Edit::None;
            one.trackId = 0;
            if (!one.keypoints.empty() && settings().skeleton)
                one.skeleton = skeletonFor(one.keypoints.size());
        }
        std::erase_if(found, [](const Detection &one) { return one.box.empty(); });
        return found;
    }

    std::shared_ptr<const Predictions> withModelName(Predictions nested) const
    {
        for (size_t i = 0; nested.texts && i < nested.texts->size(); i++)
            (*nested.texts)[i].model = context().modelName;
        for (size_t i = 0; nested.classifications && i < nested.classifications->size(); i++)
            (*nested.classifications)[i].category.model = context().modelName;
        for (size_t i = 0; nested.detections && i < nested.detections->size(); i++)
            (*nested.detections)[i].category.model = context().modelName;
        return std::make_shared<const Predictions>(std::move(nested));
    }

    void addClassifications(std::vector<Classification> given, Predictions &results)
    {
        sortByScore(given);
        std::vector<Classification> &list = listOf(results.classifications);
        int room = settings().topK.valueOr(kMostDetections);
        for (Classification &one : given) {
            name(one.category);
            const bool wanted =
                !settings().classes ||
                settings().classes->matches(one.category.classId, one.category.label);
            if (wanted && one.score >= threshold() && room-- > 0)
                list.push_back(std::move(one));
        }
    }

    void addTexts(std::vector<Text> given, Predictions &results) const
    {
        std::vector<Text> &list = listOf(results.texts);
        for (Text &one : given) {
            if (one.score >= threshold() && !one.text.empty())
                list.push_back({context().modelName, std::move(one.text), one.score});
        }
        sortByScore(list);
    }

    const std::shared_ptr<UserDecoder> code_;
    /* Those of `labels`, and then the others that the code has given. */
    std::map<std::string, int> idsOfLabels_;
};

} // namespace

const Family &userFamily(Task task)
{
    static const std::vector<Family> kFamilies = [] {
        const auto read = [](const DecodeContext &, const Tensors &) {
            return FamilyMatch{.score = kOnlyIfNamed, .create = create<UserCodeDecoder>};
        };
        std::vector<Family> all;
        for (int index = 0; index <= static_cast<int>(Task::Text); index++) {
            const auto own = static_cast<Task>(index);
            all.push_back({.name = "user",
                           .task = own,
                           .threshold = givesDetections(own) ? 0.25F : 0,
                           .wants = "any outputs",
                           .read = read,
                           .takesAnySize = true});
        }
        return all;
    }();
    return kFamilies.at(static_cast<size_t>(task));
}

} // namespace nnpipe
