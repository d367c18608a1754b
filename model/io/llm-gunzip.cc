// SPDX-License-Identifier: GPL-2.0-only

#include "llm-gunzip.h"

#include "ns3/llm-error.h"

#include <boost/beast/zlib/inflate_stream.hpp>
#include <boost/crc.hpp>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

namespace ns3::llm
{

namespace
{

namespace zlib = boost::beast::zlib;

class GzipReader
{
  public:
    explicit GzipReader(ByteReader compressed)
        : m_compressed(std::move(compressed))
    {
    }

    std::size_t Read(char* buffer, std::size_t size)
    {
        std::size_t made = 0;
        while (made == 0)
        {
            if (m_state == State::TRAILER)
            {
                CheckTrailer();
            }
            if (m_state == State::HEADER && !SkipHeader())
            {
                break;
            }
            made = Inflate(buffer, size);
        }
        return made;
    }

  private:
    enum class State : uint8_t
    {
        HEADER,
        DATA,
        TRAILER,
    };

    /// The inflater may have taken bytes beyond its data, so a refill keeps that many behind.
    static constexpr std::size_t KEPT = 8;

    bool HasInput()
    {
        if (m_next == m_end)
        {
            std::memmove(m_input.data(), &m_input[m_end - KEPT], KEPT);
            m_next = KEPT;
            m_end = KEPT + m_compressed(&m_input[KEPT], m_input.size() - KEPT);
        }
        return m_next < m_end;
    }

    [[noreturn]] static void RefuseTruncated()
    {
        throw LlmError("the gzip data is truncated");
    }

    /// A little-endian number.
    uint32_t Take(unsigned bytes)
    {
        uint32_t number = 0;
        for (unsigned i = 0; i < bytes; ++i)
        {
            if (!HasInput())
            {
                RefuseTruncated();
            }
            number |= uint32_t{static_cast<unsigned char>(m_input[m_next++])} << (8 * i);
        }
        return number;
    }

    void Skip(uint32_t bytes)
    {
        for (; bytes > 0; --bytes)
        {
            Take(1);
        }
    }

    /// False if no member follows.
    bool SkipHeader()
    {
        // Tapes and some archivers pad with zeros.
        while (HasInput() && m_input[m_next] == 0)
        {
            ++m_next;
        }
        if (!HasInput())
        {
            return false;
        }
        constexpr uint32_t MAGIC_AND_DEFLATE = 0x088b1f;
        constexpr uint32_t HAS_CRC = 2;
        constexpr uint32_t HAS_EXTRA = 4;
        constexpr uint32_t HAS_NAME = 8;
        constexpr uint32_t HAS_COMMENT = 16;
        constexpr uint32_t TIME_LEVEL_AND_SYSTEM = 6;
        if (Take(3) != MAGIC_AND_DEFLATE)
        {
            throw LlmError("the gzip data is damaged: a member has no valid header");
        }
        const auto flags = Take(1);
        Skip(TIME_LEVEL_AND_SYSTEM);
        Skip((flags & HAS_EXTRA) != 0 ? Take(2) : 0);
        for (const auto text : {HAS_NAME, HAS_COMMENT})
        {
            while ((flags & text) != 0 && Take(1) != 0)
            {
            }
        }
        Skip((flags & HAS_CRC) != 0 ? 2 : 0);
        m_inflater.reset();
        m_crc.reset();
        m_length = 0;
        m_state = State::DATA;
        return true;
    }

    std::size_t Inflate(char* buffer, std::size_t size)
    {
        const bool hasInput = HasInput();
        zlib::z_params stream;
        stream.next_in = m_input.data() + m_next;
        stream.avail_in = m_end - m_next;
        stream.next_out = buffer;
        stream.avail_out = size;
        boost::beast::error_code error;
        m_inflater.write(stream, zlib::Flush::sync, error);
        m_next = m_end - stream.avail_in;
        const auto made = size - stream.avail_out;
        m_crc.process_bytes(buffer, made);
        m_length += static_cast<uint32_t>(made);
        if (error == zlib::error::end_of_stream)
        {
            const auto unusedBits = static_cast<std::size_t>(stream.data_type) % 64;
            m_next -= unusedBits / 8;
            m_state = State::TRAILER;
        }
        else if (error && error != zlib::error::need_buffers)
        {
            throw LlmError("the gzip data is damaged: " + error.message());
        }
        else if (made == 0 && !hasInput)
        {
            RefuseTruncated();
        }
        return made;
    }

    void CheckTrailer()
    {
        const auto crc = Take(4);
        if (Take(4) != m_length || crc != m_crc.checksum())
        {
            throw LlmError("the gzip data is damaged: its checksum or length is wrong");
        }
        m_state = State::HEADER;
    }

    ByteReader m_compressed;
    std::vector<char> m_input = std::vector<char>(KEPT + (1 << 16));
    std::size_t m_next{KEPT};
    std::size_t m_end{KEPT};
    State m_state{State::HEADER};
    zlib::inflate_stream m_inflater;
    boost::crc_32_type m_crc;
    uint32_t m_length{0}; //!< Modulo 2^32, as in the trailer
};

} // namespace

ByteReader
Gunzip(ByteReader compressed)
{
    return [reader = std::make_shared<GzipReader>(std::move(compressed))](char* buffer,
                                                                          std::size_t size) {
        return reader->Read(buffer, size);
    };
}

} // namespace ns3::llm
