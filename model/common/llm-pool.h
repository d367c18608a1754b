// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_POOL_H
#define LLM_POOL_H

#include <boost/pool/pool.hpp>
#include <list>
#include <memory>
#include <new>
#include <utility>

namespace ns3::llm
{

/// For the objects that are made and freed for every request, where malloc would be a tenth of the
/// run time. Arrays are left to the standard allocator.
template <typename T>
struct PoolAllocator
{
    using value_type = T;

    PoolAllocator() = default;

    template <typename Other>
    PoolAllocator(const PoolAllocator<Other>& /* other */)
    {
    }

    T* allocate(std::size_t count)
    {
        if (!IsPooled(count))
        {
            return std::allocator<T>().allocate(count);
        }
        if (void* memory = GetPool().malloc())
        {
            return static_cast<T*>(memory);
        }
        throw std::bad_alloc();
    }

    void deallocate(T* object, std::size_t count)
    {
        IsPooled(count) ? GetPool().free(object) : std::allocator<T>().deallocate(object, count);
    }

    bool operator==(const PoolAllocator& /* other */) const
    {
        return true;
    }

    bool operator!=(const PoolAllocator& /* other */) const
    {
        return false;
    }

  private:
    static bool IsPooled([[maybe_unused]] std::size_t count)
    {
#ifdef __SANITIZE_ADDRESS__
        return false; // A pool would hide use after free
#else
        return count == 1;
#endif
    }

    static boost::pool<>& GetPool()
    {
        // Never destroyed: a script's static objects may outlive it. It grows by one object at a
        // time, so one request's objects lie together: a long queue then misses the cache less.
        // NOLINTNEXTLINE(bugprone-sizeof-expression)
        static auto* pool = new boost::pool<>(sizeof(T), 1, 1);
        return *pool;
    }
};

/// A base that makes `new` take a final class from its pool.
template <typename T>
struct Pooled
{
    static void* operator new(std::size_t /* size */)
    {
        static_assert(std::is_final_v<T>);
        return PoolAllocator<T>().allocate(1);
    }

    static void operator delete(void* object)
    {
        PoolAllocator<T>().deallocate(static_cast<T*>(object), 1);
    }
};

template <typename T>
using PooledList = std::list<T, PoolAllocator<T>>;

template <typename T, typename... Args>
std::shared_ptr<T>
MakePooled(Args&&... args)
{
    return std::allocate_shared<T>(PoolAllocator<T>(), std::forward<Args>(args)...);
}

} // namespace ns3::llm

#endif // LLM_POOL_H
