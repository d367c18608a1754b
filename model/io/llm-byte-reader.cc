// SPDX-License-Identifier: GPL-2.0-only

#include "llm-byte-reader.h"

#include "llm-gunzip.h"

#include "ns3/llm-error.h"

#include <array>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <string_view>

namespace ns3::llm
{

namespace
{

using namespace std::string_view_literals;

/// Moves the front of a text into a reader's buffer.
std::size_t
HandOver(std::string& text, char* buffer, std::size_t size)
{
    size = text.copy(buffer, size);
    text.erase(0, size);
    return size;
}

/// The first bytes, which the reader still gives afterwards.
std::string
Peek(ByteReader& bytes)
{
    std::string head(32, '\0');
    std::size_t filled = 0;
    for (std::size_t got = 1; got > 0 && filled < head.size(); filled += got)
    {
        got = bytes(&head[filled], head.size() - filled);
    }
    head.resize(filled);
    bytes = [head, rest = std::move(bytes)](char* buffer, std::size_t size) mutable {
        return head.empty() ? rest(buffer, size) : HandOver(head, buffer, size);
    };
    return head;
}

bool
StartsWith(std::string_view text, std::string_view start)
{
    return text.substr(0, start.size()) == start;
}

void
RefuseOtherKinds(std::string_view head)
{
    static constexpr std::array<std::pair<std::string_view, const char*>, 10> KINDS{{
        {"PK\3\4"sv, "a zip archive or a spreadsheet: unpack it, or save it as CSV"},
        {"\xd0\xcf\x11\xe0"sv, "a spreadsheet: save it as CSV"},
        {"PAR1"sv, "a Parquet file: save it as CSV"},
        {"\x28\xb5\x2f\xfd"sv, "compressed with zstd: unpack it, or use gzip"},
        {"\xfd"
         "7zXZ"sv,
         "compressed with xz: unpack it, or use gzip"},
        {"BZh9"sv, "compressed with bzip2: unpack it, or use gzip"},
        {"\x1f\x8b"sv, "gzipped twice: unpack it once"},
        {"\xff\xfe\0\0"sv, "in UTF-32: save it as UTF-8"},
        {"\0\0\xfe\xff"sv, "in UTF-32: save it as UTF-8"},
        {"version https://git-lfs"sv, "a Git LFS pointer: fetch the data with git lfs pull"},
    }};
    for (const auto& [magic, kind] : KINDS)
    {
        if (StartsWith(head, magic))
        {
            throw LlmError(std::string("the file is ") + kind);
        }
    }
}

class Utf16Decoder
{
  public:
    Utf16Decoder(ByteReader bytes, bool bigEndian)
        : m_bytes(std::move(bytes)),
          m_bigEndian(bigEndian)
    {
    }

    std::size_t operator()(char* buffer, std::size_t size)
    {
        while (m_decoded.empty())
        {
            std::array<char, 4096> chunk{};
            const auto got = m_bytes(chunk.data(), chunk.size());
            if (got == 0 && m_undecoded.empty())
            {
                break;
            }
            if (got == 0)
            {
                throw LlmError("the UTF-16 text ends in the middle of a character");
            }
            m_undecoded.append(chunk.data(), got);
            Decode();
        }
        return HandOver(m_decoded, buffer, size);
    }

  private:
    void Decode()
    {
        namespace utf = boost::locale::utf;
        std::u16string units;
        for (std::size_t i = 0; i + 1 < m_undecoded.size(); i += 2)
        {
            const unsigned first = static_cast<unsigned char>(m_undecoded[i]);
            const unsigned second = static_cast<unsigned char>(m_undecoded[i + 1]);
            units.push_back(
                static_cast<char16_t>(m_bigEndian ? first << 8 | second : second << 8 | first));
        }
        auto done = units.cbegin();
        for (auto next = done; done != units.cend(); done = next)
        {
            const auto point = utf::utf_traits<char16_t>::decode(next, units.cend());
            if (point == utf::incomplete)
            {
                break;
            }
            constexpr utf::code_point REPLACEMENT = 0xfffd;
            utf::utf_traits<char>::encode(point == utf::illegal ? REPLACEMENT : point,
                                          std::back_inserter(m_decoded));
        }
        m_undecoded.erase(0, 2 * (done - units.cbegin()));
    }

    ByteReader m_bytes;
    bool m_bigEndian;
    std::string m_undecoded;
    std::string m_decoded;
};

} // namespace

ByteReader
ReadFile(const std::string& path)
{
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    if (error || !std::filesystem::is_regular_file(status))
    {
        throw LlmError("cannot read " + path + ": " +
                       (error ? error.message()
                        : std::filesystem::is_directory(status)
                            ? "it is a folder"
                            : "it is not a plain file, and a trace is read more than once"));
    }
    auto file = std::make_shared<std::ifstream>(path, std::ios::binary);
    if (!*file)
    {
        throw LlmError("cannot read " + path + ": " + std::strerror(errno));
    }
    return [file](char* buffer, std::size_t size) {
        if (file->read(buffer, static_cast<std::streamsize>(size)).bad())
        {
            throw LlmError(std::strerror(errno));
        }
        return static_cast<std::size_t>(file->gcount());
    };
}

ByteReader
DecodeText(ByteReader bytes)
{
    auto head = Peek(bytes);
    if (StartsWith(head, "\x1f\x8b"))
    {
        bytes = Gunzip(std::move(bytes));
        head = Peek(bytes);
    }
    RefuseOtherKinds(head);
    // Without a byte-order mark, UTF-16 shows in the zero halves of the first two letters.
    const auto hasZerosFrom = [&head](std::size_t i) {
        return head.size() >= 4 && head[i] == 0 && head[i + 2] == 0 && head[1 - i] != 0;
    };
    const bool bigEndian = StartsWith(head, "\xfe\xff") || hasZerosFrom(0);
    if (bigEndian || StartsWith(head, "\xff\xfe") || hasZerosFrom(1))
    {
        return Utf16Decoder(std::move(bytes), bigEndian);
    }
    return bytes;
}

} // namespace ns3::llm
