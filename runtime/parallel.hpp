#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace pointuq {

// Calls `job` with each number below `count`. The helpers last for this call only, so a process may fork between calls.
template <class Job>
void in_parallel(size_t count, int threads, Job job) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t number; (number = next++) < count;) job(number);
  };
  std::vector<std::future<void>> helpers;
  for (int i = 1; i < std::min<int64_t>(threads, count); ++i) helpers.push_back(std::async(work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace pointuq
