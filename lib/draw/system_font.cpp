#include <algorithm>

#include <fontconfig/fontconfig.h>
#include <pango/pangoft2.h>

#include "base/handle.h"
#include "draw/font.h"

namespace nnpipe {

namespace {

template <typename T>
using Object = Handle<T, g_object_unref>;

/* It has a font map of its own, since Pango's objects are not for sharing between threads. */
class SystemFont final : public Font
{
public:
    SystemFont()
        : fonts_(pango_ft2_font_map_new()), context_(pango_font_map_create_context(fonts_.get()))
    {
    }

    AlphaMask render(const std::string &text, int size) override
    {
        const Handle<PangoFontDescription, pango_font_description_free> font(
            pango_font_description_from_string("Noto Sans, Sans Semi-Bold"));
        pango_font_description_set_absolute_size(font.get(), size * PANGO_SCALE);

        const Object<PangoLayout> layout(pango_layout_new(context_.get()));
        pango_layout_set_font_description(layout.get(), font.get());
        pango_layout_set_single_paragraph_mode(layout.get(), TRUE);
        pango_layout_set_text(layout.get(), text.c_str(), -1);

        /* Fonts differ in their line spacing. Use one for all, and grow only for tall glyphs. */
        PangoRectangle ink;
        PangoRectangle line;
        pango_layout_get_pixel_extents(layout.get(), &ink, &line);
        const int baseline = PANGO_PIXELS(pango_layout_get_baseline(layout.get()));
        const int extra =
            std::max({0, baseline - size - ink.y, ink.y + ink.height - baseline - (size + 3) / 4});
        const int top = baseline - size - extra;
        const int left = std::min(ink.x, line.x);
        const int right = std::max(ink.x + ink.width, line.x + line.width);

        AlphaMask alphaMask{{std::max(1, right - left), size + (size + 3) / 4 + 2 * extra}};
        alphaMask.coverage.resize(static_cast<size_t>(alphaMask.size.width) *
                                  alphaMask.size.height);
        FT_Bitmap bitmap = {};
        bitmap.rows = alphaMask.size.height;
        bitmap.width = alphaMask.size.width;
        bitmap.pitch = alphaMask.size.width;
        bitmap.buffer = alphaMask.coverage.data();
        bitmap.num_grays = 256;
        bitmap.pixel_mode = FT_PIXEL_MODE_GRAY;
        pango_ft2_render_layout(&bitmap, layout.get(), -left, -top);
        return alphaMask;
    }

private:
    Object<PangoFontMap> fonts_;
    Object<PangoContext> context_;
};

} // namespace

std::unique_ptr<Font> openSystemFont()
{
    const FcFontSet *installed = FcConfigGetFonts(nullptr, FcSetSystem);
    if (!installed || installed->nfont == 0)
        return nullptr;
    return std::make_unique<SystemFont>();
}

} // namespace nnpipe
