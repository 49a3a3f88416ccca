#pragma once

#include <atomic>
#include <exception>
#include <string>

#include <gst/gst.h>

#include "gst/common/debug_category.h"
#include "gst/common/handles.h"
#include "gst/common/properties.h"
#include "schedule/latency_estimator.h"
#include "schedule/timing_stats.h"

namespace nnpipe {

/*
 * What the three elements share. Each GObject instance owns one object of a class derived from
 * this, in its member `core`, and does nothing but pass calls to it.
 */
class ElementCore
{
public:
    /*
     * What a failed element returns upstream. After GST_FLOW_ERROR the source would add its own
     * "Internal data stream error" to ours. This stops it too, without that message.
     */
    static constexpr GstFlowReturn kFailedFlow = GST_FLOW_EOS;

    ElementCore(gpointer element, Section section)
        : element_(GST_ELEMENT_CAST(element)), category_(debugCategory(section)),
          properties_(section)
    {
    }
    virtual ~ElementCore() = default;

    /* Sets up properties, statistics and the release of `core` for a GObject class. */
    template <typename Instance>
    static void install(gpointer objectClass, Section section);

    /*
     * Every call from C goes through this. An exception becomes the element's one bus error, and
     * the call returns `onFailure`. No lock may be held around it.
     */
    template <typename Result, typename Function>
    Result guard(Result onFailure, Function &&function) noexcept
    {
        try {
            return function();
        } catch (...) {
            fail(std::current_exception());
            return onFailure;
        }
    }

    /* The same for frames, which are refused from the first failure until the next start. */
    template <typename Function>
    GstFlowReturn guardFlow(Function &&function) noexcept
    {
        return failed_ ? kFailedFlow : guard(kFailedFlow, function);
    }

    /* Adds this element's delay to a latency query that upstream has answered. */
    void addLatency(GstQuery *query, GstClockTime extraMaximum = 0) const;

    GstElement *element() const { return element_; }
    GstDebugCategory *category() const { return category_; }
    std::string name() const;
    Properties &properties() { return properties_; }
    TimingStats &timing() { return timing_; }
    LatencyEstimator &latency() { return latency_; }

    /* Asks the application to query the latency again. */
    void announceLatency() const;
    void postWarning(const std::string &text, StructurePtr details = nullptr) const;
    void postInfo(const std::string &text, StructurePtr details = nullptr) const;

protected:
    /* Forgets the last run's failure and timings. */
    void beginRun();
    /* For an element that holds a frame only while it works on it. */
    void recordFrame(Clock::duration work);

    /* These are called on any thread. */
    virtual void addStats(GstStructure *stats) const = 0;
    virtual void propertyChanged(std::string_view) {}

private:
    static constexpr guint kStatsId = 1;

    static void installProperties(GObjectClass *objectClass, Section section);
    void setProperty(guint id, const GValue *value, const GParamSpec *spec) noexcept;
    void getProperty(guint id, GValue *value, GParamSpec *spec) noexcept;
    void fail(const std::exception_ptr &failure) noexcept;
    void post(GstMessageType type, GQuark domain, int code, const char *text,
              StructurePtr details = nullptr) const;

    GstElement *element_;
    GstDebugCategory *category_;
    Properties properties_;
    TimingStats timing_;
    LatencyEstimator latency_;
    std::atomic<bool> failed_ = false;
};

template <typename Instance>
void ElementCore::install(gpointer objectClass, Section section)
{
    static constexpr auto kCoreOf = [](GObject *object) -> ElementCore * {
        return reinterpret_cast<Instance *>(object)->core;
    };
    static const GObjectClass *const kParent =
        G_OBJECT_CLASS(g_type_class_peek_parent(objectClass));

    GObjectClass *klass = G_OBJECT_CLASS(objectClass);
    klass->set_property = [](GObject *object, guint id, const GValue *value, GParamSpec *spec) {
        kCoreOf(object)->setProperty(id, value, spec);
    };
    klass->get_property = [](GObject *object, guint id, GValue *value, GParamSpec *spec) {
        kCoreOf(object)->getProperty(id, value, spec);
    };
    klass->finalize = [](GObject *object) {
        delete kCoreOf(object);
        kParent->finalize(object);
    };
    installProperties(klass, section);
    /* Registers it, so that --gst-debug-help lists it before there is an element. */
    debugCategory(section);
}

/* Adds the pad templates `sink` and `src`, which are always present. */
void addPadTemplates(GstElementClass *elementClass, const char *sinkCaps, const char *sourceCaps);

} // namespace nnpipe
