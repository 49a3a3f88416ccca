#include "user_code/request_writer.h"

#include <cmath>

namespace nnpipe::user_code {

namespace {

/* JSON has no NaN. */
float finite(float value)
{
    return std::isfinite(value) ? value : 0;
}

Json rowOf(const Box &box)
{
    return {box.x1, box.y1, box.x2, box.y2};
}

Json objectOf(const Attributes &attributes)
{
    /* A list keeps their order. */
    Json pairs = Json::array();
    for (const auto &[name, value, isText] : attributes)
        pairs.push_back(Json::array({name, isText ? Json(value) : Json::parse(value)}));
    return pairs;
}

class RequestWriter
{
public:
    RequestWriter(Message &message, std::vector<const Detection *> &listed)
        : message_(message), listed_(listed)
    {
    }

    /* NumPy's name for the type, the shape, and where the elements start. */
    Json arrayOf(DataType type, const Shape &shape, const void *elements)
    {
        const size_t bytes = TensorInfo{"", type, shape}.bytes();
        return {nameOf(type), shape, message_.addArray(elements, bytes)};
    }

    Json arrayOf(const Tensor &tensor, bool asFloats)
    {
        const TensorInfo &info = tensor.info;
        const bool keepsType = isInteger(info.type) ? !info.isQuantized() && !asFloats
                                                    : info.type == DataType::Float32;
        return keepsType ? arrayOf(info.type, info.shape, tensor.memory->data())
                         : arrayOf(DataType::Float32, info.shape, tensor.reals().data());
    }

    /* It has only the lists that are not empty. */
    Json findingsOf(const Predictions &found)
    {
        Json object = Json::object();
        if (found.age.count() != 0)
            object["age_ns"] = found.age.count();
        if (found.detections) {
            Json &rows = object["detections"] = Json::array();
            for (const Detection &one : *found.detections)
                rows.push_back(rowOfDetection(one));
        }
        for (size_t i = 0; found.classifications && i < found.classifications->size(); i++) {
            const auto &[category, score] = (*found.classifications)[i];
            object["classifications"].push_back(
                {category.model, category.classId, category.label, finite(score)});
        }
        for (size_t i = 0; found.segments && i < found.segments->size(); i++) {
            const auto &[category, share, background] = (*found.segments)[i];
            object["segments"].push_back({category.model, category.classId, category.label, share});
        }
        for (size_t i = 0; found.texts && i < found.texts->size(); i++) {
            const Text &text = (*found.texts)[i];
            object["texts"].push_back({text.text, finite(text.score), text.model});
        }
        addArrays(found, object);
        return object;
    }

private:
    void addArrays(const Predictions &found, Json &object)
    {
        for (const Embedding &one : found.embeddings)
            object["embeddings"][one.model] =
                arrayOf(DataType::Float32, {std::ssize(one.values)}, one.values.data());
        for (const auto &map : found.classMaps)
            object["masks"][map->model] = gridOf(*map);
        for (const auto &map : found.depthMaps)
            object["depth_maps"][map->model] = {
                arrayOf(DataType::Float32, {map->size.height, map->size.width}, map->values.data()),
                rowOf(map->extent), rowOf(map->seen), 0};
        for (const std::vector<RawOutput> *outputs : {&found.tensors, &found.keptTensors}) {
            for (const RawOutput &one : *outputs)
                object["tensors"].push_back({one.model, one.tensor.info.name,
                                             arrayOf(one.tensor, false), rowOf(one.extent)});
        }
    }

    Json gridOf(const ClassMap &map)
    {
        return {arrayOf(DataType::UInt16, {map.size.height, map.size.width}, map.ids.data()),
                rowOf(map.extent), rowOf(map.seen), map.background};
    }

    Json pointsOf(const Polygon &polygon)
    {
        return arrayOf(DataType::Float32, {std::ssize(polygon), 2}, polygon.data());
    }

    /* The last entry is null for a detection that has only a box. */
    Json rowOfDetection(const Detection &one)
    {
        Json::array_t row;
        row.reserve(12);
        row.insert(row.end(), {listed_.size(), one.objectId, one.category.model,
                               one.category.classId, one.category.label, finite(one.score),
                               one.box.x1, one.box.y1, one.box.x2, one.box.y2, one.trackId});
        listed_.push_back(&one);

        Json &more = row.emplace_back(one.children ? findingsOf(*one.children) : Json());
        if (!one.keypoints.empty())
            more["keypoints"] =
                arrayOf(DataType::Float32, {std::ssize(one.keypoints), 3}, one.keypoints.data());
        if (!one.corners.empty())
            more["corners"] = pointsOf(one.corners);
        for (const Polygon &polygon : one.polygons)
            more["polygons"].push_back(pointsOf(polygon));
        if (one.mask)
            more["mask"] = gridOf(*one.mask);
        if (!one.attributes.empty())
            more["attributes"] = objectOf(one.attributes);
        return row;
    }

    Message &message_;
    std::vector<const Detection *> &listed_;
};

} // namespace

Message decoderRequest(const Tensors &outputs, Size input, float threshold, bool asFloats)
{
    Message request = {
        {{"width", input.width}, {"height", input.height}, {"threshold", threshold}}};
    std::vector<const Detection *> none;
    for (const Tensor &output : outputs)
        request.json["outputs"].push_back(Json::array(
            {output.info.name, RequestWriter(request, none).arrayOf(output, asFloats)}));
    return request;
}

Message scriptRequest(const UserScript::Frame &frame, const FrameResults &results,
                      std::vector<const Detection *> &listed)
{
    const FrameIdentity &identity = frame.identity;
    Message request;
    request.json = RequestWriter(request, listed).findingsOf(results);
    request.json["frame"] = {identity.stream,
                             identity.number,
                             identity.timestamp ? Json(identity.timestamp->count()) : Json(),
                             results.frame.width,
                             results.frame.height,
                             kStatusNames.at(static_cast<size_t>(results.status)),
                             frame.counts};
    if (!results.attributes.empty())
        request.json["attributes"] = objectOf(results.attributes);
    return request;
}

Message pictureMessage(const Picture &picture)
{
    Message message;
    std::vector<const Detection *> none;
    message.json["picture"] =
        RequestWriter(message, none)
            .arrayOf(DataType::UInt8, {picture.size.height, picture.size.width, 3},
                     picture.rgb.data());
    return message;
}

} // namespace nnpipe::user_code
