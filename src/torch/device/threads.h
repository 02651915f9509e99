#pragma once

#include <c10/core/Storage.h>

#include "launch/callers.h"

// Which of PyTorch's threads a kernel's error belongs to.
namespace ocl::aten {

// From now on, autograd's threads act for the one that called backward(). Each thread but the main
// one calls `on_first_use` when it first allocates, launches or waits.
void follow_callers(void (*on_first_use)(const launch::CallerPointer&));

// A thread of a pool may hand over a result and never wait for the device itself. So whoever uses
// memory that such a thread wrote shares its errors. The main thread's memory is not followed: it
// holds what all threads use, and programs with one thread pay nothing.
void record_write(const void* block);
void record_use(const c10::Storage& storage);
void record_release(const void* block);

}  // namespace ocl::aten
