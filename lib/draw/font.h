#pragma once

#include <map>
#include <memory>
#include <string>

#include "draw/alpha_mask.h"

namespace nnpipe {

class Font
{
public:
    virtual ~Font() = default;

    /* One line of UTF-8, anti-aliased. `size` is the em in pixels; the line is a little taller. */
    virtual AlphaMask render(const std::string &text, int size) = 0;

    /* False if the text would come out unreadable. */
    virtual bool canShow(const std::string &) const { return true; }
};

/* The system's sans-serif fonts, shaped for any script. Null if there are none. */
std::unique_ptr<Font> openSystemFont();

/* Strokes that need no font file. It has ASCII only, and drops the accents from Latin letters. */
std::unique_ptr<Font> openBuiltinFont();

/* The first of those two that can be had. */
std::unique_ptr<Font> openBestFont();

/* Remembers rendered text, since shaping costs far more than drawing. */
class TextCache
{
public:
    /* It renders once, since a font loads its files on first use and a frame should not wait. */
    explicit TextCache(std::unique_ptr<Font> font) : font_(std::move(font))
    {
        font_->render("0%", 12);
    }

    bool canShow(const std::string &text) const { return font_->canShow(text); }

    /* The text is shortened with an ellipsis if it would be wider than `widest`. */
    std::shared_ptr<const AlphaMask> get(const std::string &text, int size, int widest);

private:
    std::shared_ptr<const AlphaMask> get(const std::string &text, int size);

    std::unique_ptr<Font> font_;
    std::map<std::pair<int, std::string>, std::shared_ptr<const AlphaMask>> alphaMasks_;
};

} // namespace nnpipe
