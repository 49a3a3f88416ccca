/* Detectors that give finished boxes, with no grid or anchors behind their rows. */

#include "core/text.h"
#include "decode/form.h"

namespace nnpipe {

namespace {

/* More rows than this are a grid's, not a list of findings or of a transformer's queries. */
constexpr size_t kMostQueries = 1000;

bool isShortList(const Evidence &evidence)
{
    return !evidence.hasGridRows(1) && !evidence.hasGridRows(3);
}

size_t rankOfBoxes(const Evidence &evidence)
{
    return evidence.outputOf(Part::Box).shape.size();
}

/* A row for every cell, whose best class the model has picked, still needs suppression. */
int judgeUnsuppressed(const Evidence &evidence)
{
    const bool picked = evidence.outputs().size() > 1 ||
                        evidence.range(Part::ClassId).exceedsOne() ||
                        (evidence.isDense() && evidence.hasGridRows(1));
    return !isShortList(evidence) && picked ? kStated : kOnlyIfNamed;
}

int judgeIdBeforeScore(const Evidence &evidence)
{
    return judgeList(evidence) - kHabit;
}

template <size_t Rank>
int judgeListOfRank(const Evidence &evidence)
{
    return judgeList(evidence) + when(rankOfBoxes(evidence) == Rank, kHabit);
}

/* TensorRT's suppression has the outputs of TensorFlow's, with boxes the other way round. */
int judgeEfficientNms(const Evidence &evidence)
{
    return mentions(evidence.outputOf(Part::Count).name, {"num_dets", "num_predictions"})
               ? kStated
               : kOnlyIfNamed;
}

int judgeListWithKeypoints(const Evidence &evidence)
{
    constexpr size_t kBodyColumns = 17 * 3;
    const bool shown =
        (evidence.head().units == BoxUnits::Pixels && evidence.keypointsFollowBoxes()) ||
        evidence.context().settings.keypoints ||
        evidence.arrangement().width(Part::Keypoints) == kBodyColumns;
    return shown && !evidence.channelsFirst() ? judgeList(evidence) + kTelling : kOnlyIfNamed;
}

int judgeListWithAngles(const Evidence &evidence)
{
    const bool stated = evidence.context().hints.task == Task::OrientedDetection;
    return stated || evidence.isDense() ? judgeListOfRank<3>(evidence) : kOnlyIfNamed;
}

int judgeQueries(const Evidence &evidence)
{
    const ValueRange box = evidence.range(Part::Box);
    const bool fits =
        box.withinUnit() && evidence.arrangement().rows() <= kMostQueries && isShortList(evidence);
    return fits ? kTelling : kOnlyIfNamed;
}

/* With a softmax, the last class is "no object", and it wins nearly every query. */
int judgeSoftmaxQueries(const Evidence &evidence)
{
    const Block &block = evidence.arrangement().blocks[0];
    const Columns &classes = block.parts[Part::Classes];
    const ValueRange all = evidence.range(Part::Classes);
    const double last =
        rangeOf(evidence.outputs(), classes.slice(classes.count - 1, 1), block.rows).mean();
    return judgeQueries(evidence) +
           (all.hasNegatives() && last > std::max(0.0, all.mean() + 2) ? kLikely : -kTelling);
}

/* RT-DETR has COCO's 80 classes and takes plain pixels. Its elders have 91 ids and ImageNet's mean.
 */
template <bool Elder>
int judgeSigmoidQueries(const Evidence &evidence)
{
    const bool elder = evidence.classes() == 91 || evidence.outputOf(Part::Box).name == "dets";
    if (!evidence.range(Part::Classes).hasNegatives())
        return kOnlyIfNamed;
    return judgeQueries(evidence) + when(elder == Elder, kHabit);
}

int judgeQueryTable(const Evidence &evidence)
{
    constexpr size_t kUltralyticsQueries = 300;
    const bool usual = evidence.arrangement().rows() == kUltralyticsQueries &&
                       !evidence.channelsFirst() && evidence.isDense() &&
                       evidence.objectnessSign() <= 0;
    return usual ? judgeQueries(evidence) : kOnlyIfNamed;
}

int judgeUltraFace(const Evidence &evidence)
{
    const bool fits = evidence.classesAreExclusive() && evidence.classes() > 1 &&
                      evidence.range(Part::Box).reach() <= kLargestFraction;
    return fits ? kTelling + kHabit : kOnlyIfNamed;
}

int judgeBoxesAndScores(const Evidence &evidence)
{
    return evidence.range(Part::Box).reach() > kLargestFraction ? kTelling : kHabit;
}

int judgeMultiPose(const Evidence &evidence)
{
    constexpr size_t kPeople = 6;
    return evidence.arrangement().rows() == kPeople && !evidence.channelsFirst() ? kStated + kHabit
                                                                                 : kOnlyIfNamed;
}

Head listed(const char *columns, Suppression suppression = Suppression::None,
            BoxFormat format = BoxFormat::Xyxy)
{
    return {.columns = plan(columns),
            .tables = Tables::Joined,
            .keypoints = {0, 3},
            .format = format,
            .suppression = suppression};
}

Head queried(const char *columns, std::optional<Activation> activation,
             int background = kNoBackground)
{
    Head head = listed(columns, Suppression::None, BoxFormat::Cxcywh);
    head.activation = activation;
    head.background = background;
    return head;
}

std::vector<Family> endToEndFamilies()
{
    return {
        {"end-to-end",
         Task::Detection,
         0.3F,
         "rows of x1, y1, x2, y2, score and class id, in one output or several",
         bestOf({{listed("box, score, class-id"), kUltralytics, judgeList},
                 {listed("box, score, class-id", Suppression::PerClass), kUltralytics,
                  judgeUnsuppressed},
                 {listed("box, class-id, score"), kUltralytics, judgeIdBeforeScore},
                 {listed("image, box, class-id, score"), kUltralytics, judgeListOfRank<2>},
                 {listed("box; score; class-id", Suppression::PerClass), kUltralytics,
                  judgeUnsuppressed},
                 {listed("count; box; score; class-id"), kUltralytics, judgeEfficientNms}}),
         {"end2end", "yolov10", "yolo26"}},
        {"end-to-end-seg",
         Task::InstanceSegmentation,
         0.3F,
         "end-to-end rows with mask coefficients after the class id, and an output of prototypes",
         bestOf({{listed("box, score, class-id, mask; prototypes"), kUltralytics, judgeList}}),
         {"yolo26-seg"}},
        {"end-to-end-pose",
         Task::Pose,
         0.3F,
         "end-to-end rows with keypoints after the class id",
         bestOf(
             {{listed("box, score, class-id, keypoints"), kUltralytics, judgeListWithKeypoints}}),
         {"yolo26-pose"}},
        {"end-to-end-obb",
         Task::OrientedDetection,
         0.3F,
         "rows of cx, cy, w, h, score, class id and angle",
         bestOf({{listed("box, score, class-id, angle", Suppression::None, BoxFormat::Cxcywh),
                  kUltralytics, judgeListWithAngles}}),
         {"yolo26-obb"}},
    };
}

} // namespace

std::vector<Family> rowFamilies()
{
    Head ultraFace = listed("classes; box", Suppression::PerClass);
    ultraFace.background = 0;
    ultraFace.iou = 0.3F;
    Head multiPose = listed("keypoints, box, score", Suppression::None, BoxFormat::Yxyx);
    multiPose.keypoints = {17, 3};
    const Feeding unit = {.normalisation = kUnitPixels, .side = 640};

    std::vector<Family> families = endToEndFamilies();
    families.insert(
        families.end(),
        {
            {"detr",
             Task::Detection,
             0.4F,
             "class ids, boxes and scores as three outputs, or logits and boxes from 0 to 1 for "
             "each query",
             bestOf(
                 {{listed("class-id; box; score"), unit, judgeList},
                  {queried("classes; box", Activation::Softmax, kLastIsBackground),
                   {kImageNetRgb},
                   judgeSoftmaxQueries},
                  {queried("classes; box", Activation::Sigmoid), unit, judgeSigmoidQueries<false>},
                  {queried("classes; box", Activation::Sigmoid),
                   {kImageNetRgb},
                   judgeSigmoidQueries<true>},
                  {queried("box, classes", std::nullopt), unit, judgeQueryTable}}),
             {"rt-detr", "rtdetr", "rf-detr", "d-fine", "deim"}},
            {"detection-output",
             Task::Detection,
             0.5F,
             "rows of image, class id, score, x1, y1, x2, y2",
             bestOf({{listed("image, class-id, score, box"),
                      {kBytePixels, ColorOrder::Bgr},
                      judgeListOfRank<4>}}),
             {"detectionoutput"}},
            {"ultraface", Task::Detection, 0.7F,
             "two outputs: rows x classes with the background first, and rows x 4 corners from 0 "
             "to 1",
             bestOf({{ultraFace,
                      {Feeding::Normalisation{{127, 127, 127}, {128, 128, 128}}},
                      judgeUltraFace}})},
            {"boxes", Task::Detection, 0.3F,
             "rows x 4 corners and rows x classes, or rows x 5 with a score and one output of "
             "class ids",
             bestOf({{listed("box; classes", Suppression::PerClass), {}, judgeBoxesAndScores},
                     {listed("box, score; class-id"), {}, judgeList}})},
            {"movenet-multipose", Task::Pose, 0.2F,
             "1x6x56: 17 keypoints, a box and a score for each person",
             bestOf({{multiPose,
                      {.normalisation = kBytePixels, .resize = Resize::Letterbox, .side = 256},
                      judgeMultiPose}})},
            {"custom", Task::Detection, 0.3F,
             "the setting 'columns', which says what its outputs hold",
             bestOf({{{},
                      {},
                      [](const Evidence &evidence) {
                          return when(evidence.looksLikeRawHead(), kHabit) +
                                 when(!evidence.channelsFirst(), kHabit);
                      }}})},
        });
    return families;
}

} // namespace nnpipe
