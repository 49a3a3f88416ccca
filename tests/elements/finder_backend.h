#pragma once

#include <vector>

/*
 * The backend `finder` reports the box around its input's bright pixels as an SSD model would. Its
 * model file can hold anything; these words in it change the model:
 *   broken    it does not load
 *   large     the input is twice as wide and high
 *   open      the batch is open
 *   four      the batch is fixed at 4
 *   sham      the batch is open, but every picture gets the first one's box
 *   uneven    a run takes up to 2 ms, at random
 *   takes N   a run takes N ms
 *   fussy     a picture that is bright all over is refused
 * The functions let a test decide when, and whether, a run ends.
 */
#pragma GCC visibility push(default)
namespace nnpipe::test::finder {

constexpr int kWidth = 96;
constexpr int kHeight = 64;

/* While it is held, a run of a model with this word does not end. */
void hold(bool held, const char *word = "");
void waitUntilRunning();
void setFailing(bool failing);
/* While it is held, a model does not load. */
void holdLoading(bool held);

int loadedModels();
/* For each run since the last call, the left edge of each picture's box in the input's pixels. */
std::vector<std::vector<int>> takeRuns();

} // namespace nnpipe::test::finder
#pragma GCC visibility pop
