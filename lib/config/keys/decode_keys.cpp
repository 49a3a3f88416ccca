/* The keys of nnpostproc that say how a model's outputs are read. */

#include "config/head_values.h"
#include "config/keys/key_makers.h"
#include "config/keys/sections.h"
#include "config/labels/labels.h"
#include "core/user_code.h"

namespace nnpipe {

namespace {

using Type = Key::Type;
using key::choice, key::live, key::numbers, key::ranged, key::text, key::topLevel;

std::shared_ptr<const Labels> readLabelValue(const Value &value)
{
    return std::make_shared<const Labels>(labelsFrom(value));
}

std::string readDecoder(const Value &value)
{
    return namesCodeFile(value.asText()) ? resolvePath(value.text, value.base).string()
                                         : readName(value);
}

} // namespace

void addDecodingKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::task, topLevel(choice("task",
                                          {"detection", "classification", "segmentation", "pose",
                                           "instance-segmentation", "oriented-detection",
                                           "landmarks", "depth", "embedding", "raw", "text"},
                                          "What kind of result the model gives")));
    section.add(
        &S::labels,
        topLevel(text("labels", "Class names: a built-in set (coco80, coco90, coco91, imagenet, "
                                "voc21), a file, or a list with commas. For text, the alphabet")),
        readLabelValue);
    section.add(&S::decoder,
                text("decoder",
                     "The model's family, such as yolov8, yolox, ssd or classification, or a .py "
                     "or .so file of your own; if not set, recognised from the model"),
                readDecoder);
    section.add(&S::threshold,
                live(ranged("threshold", Type::Number, 0, 1,
                            "Lowest score to report; if not set, the family's, and 0 for "
                            "classifiers")));
    section.add(&S::iou, live(ranged("iou", Type::Number, 0, 1,
                                     "Overlap above which the weaker of two boxes of one class "
                                     "is dropped; if not set, 0.45, or 0.3 for faces")));
    section.add(&S::maxDetections,
                live(ranged("max-detections", Type::Integer, 1, 100000,
                            "The most detections to report and draw for a frame; all if not set")));
    section.add(&S::topK, live(ranged("top-k", Type::Integer, 1, 100000,
                                      "The most classes that a classifier reports; 5 if not set")));
    section.add(&S::classes,
                live(text("classes",
                          "Count, report and draw only these classes: labels or ids, with commas")),
                readClassFilter);
    section.add(&S::activation, choice("activation", {"none", "sigmoid", "softmax"},
                                       "What turns the model's numbers into scores"));
    section.add(&S::background,
                text("background", "The class that is never reported: an id, first, last or none"),
                readBackground);
    section.keys.back().format = [](const Description &from, const Key &) -> Setting<std::string> {
        const Setting<int> &id = from.postprocess.background;
        if (!id)
            return {};
        return {*id >= 0 ? textOf(*id) : *id == kNoBackground ? "none" : "last", id.origin()};
    };
    section.add(&S::labelOffset,
                ranged("label-offset", Type::Text, -65536, 65536,
                       "Added to a class id to find its label, whatever the number of labels"));
    section.add(&S::keypoints, text("keypoints", "Keypoints x values for each, such as 17x3"),
                readKeypointShape);
    section.add(&S::skeleton,
                text("skeleton", "Lines between keypoints: body, hand, none, or pairs such as "
                                 "0-1,1-2"),
                readSkeleton);
}

void addHeadKeys(const SectionBuilder<PostprocessSettings> &section)
{
    using S = PostprocessSettings;
    section.add(&S::columns,
                text("columns", "What a detector's outputs hold, such as 'box, objectness, "
                                "classes', with semicolons between outputs"),
                readColumns);
    section.add(&S::boxCoding, choice("box-coding",
                                      {"direct", "grid", "offsets", "ssd", "darknet", "yolov5",
                                       "distances", "tanh"},
                                      "What the numbers for a box are relative to"));
    section.add(&S::boxFormat, choice("box-format", {"xyxy", "yxyx", "xywh", "cxcywh", "cycxhw"},
                                      "Order and meaning of a box's four numbers"));
    section.add(&S::boxUnits,
                choice("box-units", {"pixels", "normalized"},
                       "Whether boxes are in pixels of the model's input or run from 0 to 1"));
    section.add(&S::strides, ranged("strides", Type::Text, 1, 1024,
                                    "Input pixels per cell for each of a detector's grids, such "
                                    "as 8,16,32"));
    section.add(&S::anchorsPerCell, ranged("anchors-per-cell", Type::Text, 1, 64,
                                           "Rows for each cell: one number, or one for each "
                                           "stride"));
    section.add(&S::anchors,
                text("anchors", "Widths and heights in pixels, finest grid first, or a file with "
                                "cx,cy,w,h for each row"),
                readAnchors);
    section.add(&S::anchorStrides,
                ranged("anchor-strides", Type::Text, 1, 1024,
                       "The strides that the anchors are written for; 1 if they are in cells"));
    section.add(&S::anchorScales,
                numbers("anchor-scales", 2, 0.001, 10,
                        "Smallest and largest of an SSD's generated anchors, such as 0.2,0.95"));
    section.add(&S::variances, numbers("variances", 4, 1e-6, 1e3,
                                       "Factors for an SSD's x, y, width and height, such as "
                                       "0.1,0.1,0.2,0.2"));
    section.add(&S::scaleXy, numbers("scale-xy", 0, 0.1, 16,
                                     "How far a YOLO cell reaches: one number, or one for each "
                                     "stride"));
    section.add(
        &S::gridOffset,
        ranged("grid-offset", Type::Number, 0, 1,
               "Where in its cell boxes and keypoints are measured from; 0.5 is the middle"));
    section.add(&S::keypointScale, ranged("keypoint-scale", Type::Number, 0.001, 1000,
                                          "Multiplies the keypoints' offsets from their cell"));
    section.add(&S::scorePowers, numbers("score-powers", 2, 0, 10,
                                         "Powers of objectness and of the class's score in the "
                                         "product that is reported"));
    section.add(&S::objectnessThreshold,
                ranged("objectness-threshold", Type::Number, 0, 1, "Lowest objectness to report"));
    section.add(&S::suppression, choice("suppression", {"per-class", "any-class", "none"},
                                        "Which overlapping boxes drop each other"));
}

} // namespace nnpipe
