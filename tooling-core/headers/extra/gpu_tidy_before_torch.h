// What PyTorch's umbrella headers include, and whose function bodies the analyses need: the standard library, which calls
// the project's own templates, the element types, and the accessors. A prefix reads the rest without bodies.
#pragma once
#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <queue>
#include <set>
#include <string>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include <ATen/core/TensorAccessor.h>
#include <c10/core/ScalarType.h>
