#include "preproc/scale_plan.h"

#include <cmath>

namespace nnpipe {

namespace {

/* In the upright frame: `region` is scaled to `scaled`, of which `kept` goes to `picture`. */
struct Scaling {
    Rect region;
    Size scaled;
    Rect kept;
    Rect picture;
};

/* The largest size in `bounds` that has the shape of `shape`, stretched across by `stretch`. */
Size fitInside(Size shape, double stretch, Size bounds)
{
    const double width = shape.width * stretch;
    const double ratio =
        std::min(bounds.width / width, static_cast<double>(bounds.height) / shape.height);
    const auto scaled = [&](double length) {
        return std::max(1, static_cast<int>(std::nearbyint(length * ratio)));
    };
    return {scaled(width), scaled(shape.height)};
}

Rect centred(Size size, const Rect &around)
{
    return {around.x + (around.width - size.width) / 2,
            around.y + (around.height - size.height) / 2, size.width, size.height};
}

int cropStart(int spare, CropRounding rounding)
{
    if (rounding == CropRounding::Even)
        return static_cast<int>(std::nearbyint(spare / 2.0));
    return (spare + (rounding == CropRounding::Up ? 1 : 0)) / 2;
}

/* The steps of torchvision and of TI's benchmark, with their rounding: resize, pad, then crop. */
Scaling resizeThenCrop(const InputSpec &spec, Size to, const Rect &region, double pixelAspect)
{
    const auto cutOff = [](double length) {
        return static_cast<int>(std::clamp<double>(length, 1, 1 << 30));
    };
    Rect picture = Rect::of(to);
    Rect canvas = picture;
    if (spec.resize != Resize::Stretch) {
        const double width = region.width * pixelAspect;
        const double across = width * to.height;
        const double down = static_cast<double>(region.height) * to.width;
        if ((across > down) == (spec.resize == Resize::Crop))
            picture.width = cutOff(across / region.height);
        else
            picture.height = cutOff(down / width);
    }
    if (spec.resize == Resize::Crop)
        canvas = picture;
    else if (spec.align == Align::Center)
        picture = centred(picture.size(), canvas);

    const Rect window = {cropStart(canvas.width - spec.size.width, spec.cropRounding),
                         cropStart(canvas.height - spec.size.height, spec.cropRounding),
                         spec.size.width, spec.size.height};
    const Rect seen = picture.intersected(window);
    if (seen.empty())
        return {region, {1, 1}, {0, 0, 1, 1}, {0, 0, 1, 1}};
    return {region, picture.size(), seen.shifted(-picture.x, -picture.y),
            seen.shifted(-window.x, -window.y)};
}

Scaling scalingOf(const InputSpec &spec, Rect region, double pixelAspect)
{
    if (spec.resizeTo)
        return resizeThenCrop(spec, *spec.resizeTo, region, pixelAspect);
    Rect picture = Rect::of(spec.size);
    if (spec.resize == Resize::Crop) {
        region = centred(fitInside(spec.size, 1 / pixelAspect, region.size()), region);
    } else if (spec.resize == Resize::Letterbox) {
        const Size size = fitInside(region.size(), pixelAspect, spec.size);
        picture = spec.align == Align::Center ? centred(size, picture) : Rect::of(size);
    } else if (spec.resize == Resize::Line) {
        const double width = region.width * pixelAspect * picture.height / region.height;
        picture.width = static_cast<int>(std::min<double>(picture.width, std::ceil(width)));
    }
    return {region, picture.size(), Rect::of(picture.size()), picture};
}

/* The whole pixels that are nearest to what is kept. */
Rect sourceOf(const Scaling &scaling)
{
    const Rect &region = scaling.region;
    if (scaling.kept.size() == scaling.scaled)
        return region;
    const Box box =
        Transform::between(Box::of(scaling.scaled), Box::of(region)).apply(Box::of(scaling.kept));
    const auto whole = [](float value) { return static_cast<int>(std::lround(value)); };
    const Rect source = {std::min(whole(box.x1), region.right() - 1),
                         std::min(whole(box.y1), region.bottom() - 1),
                         std::max(1, whole(box.width())), std::max(1, whole(box.height()))};
    return source.intersected(region);
}

} // namespace

ScalePlan ScalePlan::of(const InputSpec &spec, Size frame, const Rect &region,
                        const DisplayGeometry &display)
{
    const Orientation &turn = display.orientation;
    const Scaling upright =
        scalingOf(spec, turn.apply(region, frame), display.uprightPixelAspect());

    const Orientation back = turn.inverse();
    const Rect read = back.apply(upright.region, turn.apply(frame));
    const Size scaled = back.apply(upright.scaled);
    const Rect kept = back.apply(upright.kept, upright.scaled);
    /* Since version 13, Pillow starts with the height if that loses far more than the width. */
    const int lostRows = upright.region.height - upright.scaled.height;
    const bool heightFirst =
        lostRows > std::max(0, 2 * (upright.region.width - upright.scaled.width));
    const bool isPillows = spec.interpolation == Interpolation::LinearAntialias ||
                           spec.interpolation == Interpolation::CubicAntialias;
    return {
        {frame, back.apply(sourceOf(upright), turn.apply(frame)), spec.size, upright.picture, turn},
        {read.x, read.width, scaled.width, kept.x, kept.width},
        {read.y, read.height, scaled.height, kept.y, kept.height},
        isPillows && heightFirst != turn.transposes};
}

} // namespace nnpipe
