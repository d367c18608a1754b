// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_BYTES_H
#define LLM_BYTES_H

#include <boost/endian/conversion.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ns3::llm
{

using Bytes = std::vector<uint8_t>;

/// Appends an integer in network order.
template <typename T>
void
AppendInteger(Bytes& bytes, T value)
{
    bytes.resize(bytes.size() + sizeof(T));
    boost::endian::endian_store<T, sizeof(T), boost::endian::order::big>(
        &bytes[bytes.size() - sizeof(T)],
        value);
}

/// Reads bytes from a peer. Past their end it gives zeros, and is no longer valid.
class ByteCursor
{
  public:
    ByteCursor(const uint8_t* data, size_t size)
        : m_data(data),
          m_left(size)
    {
    }

    size_t GetLeft() const
    {
        return m_left;
    }

    bool IsValid() const
    {
        return m_valid;
    }

    void Require(bool condition)
    {
        m_valid = m_valid && condition;
    }

    /// Null if fewer are left.
    const uint8_t* Take(size_t size)
    {
        if (size > m_left)
        {
            m_valid = false;
            return nullptr;
        }
        const uint8_t* taken = m_data;
        m_data += size;
        m_left -= size;
        return taken;
    }

    template <typename T>
    T TakeInteger()
    {
        const uint8_t* data = Take(sizeof(T));
        return data ? boost::endian::endian_load<T, sizeof(T), boost::endian::order::big>(data)
                    : T{0};
    }

  private:
    const uint8_t* m_data;
    size_t m_left;
    bool m_valid{true};
};

} // namespace ns3::llm

#endif // LLM_BYTES_H
