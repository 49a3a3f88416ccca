#pragma once

#include <map>
#include <mutex>

#include <gst/gst.h>

#include "config/keys.h"

namespace nnpipe {

/*
 * An element's properties: one for each key of its section, and `config`. Setting one only stores
 * it; reading files and finding fault wait for resolve(). It is thread-safe.
 */
class Properties
{
public:
    /* Ids below this are free for the element. */
    static constexpr guint kFirstId = 100;

    static void install(GObjectClass *objectClass, Section section);

    explicit Properties(Section section) : section_(section) {}

    void set(guint id, const GValue *value);
    void get(guint id, GValue *value, GParamSpec *spec) const;

    /* For a string property. Empty is "not set". */
    std::string text(const char *name) const;
    /* Sets it, unless it no longer is what is expected. */
    void replaceText(const char *name, const std::string &expected, const std::string &text);

    /* The properties, over the config file. It reads the files that they name. */
    Description resolve(const std::string &elementName);

    /*
     * If a property has changed that may do so while playing, the same again with its new value.
     * It reads no file. A bad value goes back to what it was, and its error is added to `refusals`.
     */
    std::optional<Description> takeChange(std::vector<std::string> &refusals);

private:
    struct StoredValue {
        StoredValue() = default;
        StoredValue(const StoredValue &) = delete;
        StoredValue &operator=(const StoredValue &) = delete;
        ~StoredValue() { g_value_unset(&value); }

        GValue value = G_VALUE_INIT;
    };

    Description parse(bool live) const;
    void assign(Description &description, guint id) const;
    static void store(StoredValue &stored, const GValue *value);

    const Section section_;
    /* Guards everything below. */
    mutable std::mutex mutex_;
    std::map<guint, StoredValue> values_;
    /* What those that have changed while playing were before. */
    std::map<guint, StoredValue> before_;
    std::string elementName_;
    /* What resolve() read, without the properties that may change. */
    Description fixed_;
};

} // namespace nnpipe
