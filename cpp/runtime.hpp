// Threads and interruption.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace fenpde {

using Index = std::ptrdiff_t;

int thread_count();
void set_thread_count(int count);

// `hook` runs a few times a second on the thread that called the library, and throws to stop it.
void set_interrupt_hook(void (*hook)());

// Throws if the work in hand should stop. Long loops call it.
void checkpoint();

// Runs task(0) ... task(count - 1). Tasks start in order, so one may wait for an earlier one.
// Nested calls run serially, as do all calls in a forked child, where libgomp would hang.
void parallel_for(Index count, const std::function<void(Index)>& task, bool worthwhile = true);

// Runs independent tasks that cost these many multiplications. One that outweighs the rest runs
// alone, so that its own loops get every thread.
void share_out(const std::vector<double>& costs, const std::function<void(Index)>& task);

}  // namespace fenpde
