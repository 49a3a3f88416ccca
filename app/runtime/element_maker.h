#pragma once

#include "app/plan/element_list.h"
#include "gst/common/handles.h"

namespace nnpipe::app {

/* Throws if the element is not installed, or cannot take one of the properties. */
ObjectPtr<GstElement> makeElement(const ElementSpec &node);

/* Such a property has to wait until the element is linked. */
inline bool isForPad(const Property &property)
{
    return property.name.starts_with("sink_") && property.name.find("::") != std::string::npos;
}

void setProperty(GstElement *element, const Property &property);

/*
 * For one of our elements: sets those of `wanted` that differ from `current`, which has the same
 * keys and is brought up to date. An empty value takes back what was set. True if any differed.
 */
bool changeSettings(GstElement *element, std::vector<Property> &current,
                    const std::vector<Property> &wanted);

/* Links the two, now or as soon as the first has a pad that suits. */
void linkElements(GstElement *from, GstElement *to);

/* Makes them in the bin, and links them after `last`, which may be null. Gives the new last one. */
GstElement *appendElements(GstElement *bin, const ElementList &elements, GstElement *last);

} // namespace nnpipe::app
