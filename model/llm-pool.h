// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_POOL_H
#define LLM_POOL_H

#include <boost/pool/pool_alloc.hpp>
#include <memory>
#include <utility>

namespace ns3::llm
{

/// For the objects that are made and freed for every request, where malloc would be a tenth of the
/// run time. Only single objects are pooled well, so it suits lists and not vectors.
#ifdef __SANITIZE_ADDRESS__
template <typename T>
using PoolAllocator = std::allocator<T>; // A pool would hide use after free
#else
template <typename T>
using PoolAllocator = boost::fast_pool_allocator<T,
                                                 boost::default_user_allocator_new_delete,
                                                 boost::details::pool::null_mutex,
                                                 32,
                                                 1024>;
#endif

template <typename T, typename... Args>
std::shared_ptr<T>
MakePooled(Args&&... args)
{
    return std::allocate_shared<T>(PoolAllocator<T>(), std::forward<Args>(args)...);
}

} // namespace ns3::llm

#endif // LLM_POOL_H
