// SPDX-License-Identifier: GPL-2.0-only

#include "llm-text-file.h"

#include "ns3/llm-error.h"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/endian/arithmetic.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iconv.h>
#include <utility>
#include <zlib.h>

namespace ns3::llm
{

TextFile::TextFile(std::string path)
    : m_path(std::move(path))
{
    if (std::error_code ignored; std::filesystem::is_directory(m_path, ignored))
    {
        throw LlmError("cannot read " + m_path + ": it is a folder");
    }
    auto* file = gzopen(m_path.c_str(), "rb");
    if (file == nullptr)
    {
        throw LlmError("cannot read " + m_path + ": " + std::strerror(errno));
    }
    m_file.reset(file, gzclose);
}

bool
TextFile::ReadBytes()
{
    constexpr unsigned CHUNK = 1 << 16;
    const auto kept = m_bytes.size();
    m_bytes.resize(kept + CHUNK);
    const int got = gzread(m_file.get(), &m_bytes[kept], CHUNK);
    int error = Z_OK;
    gzerror(m_file.get(), &error);
    if (error != Z_OK)
    {
        throw LlmError(error == Z_ERRNO       ? std::strerror(errno)
                       : error == Z_BUF_ERROR ? "the gzip file is truncated"
                                              : "the gzip file is damaged");
    }
    m_bytes.resize(kept + got);
    if (got == 0 && gzdirect(m_file.get()) == 0)
    {
        CheckGzipEnd();
    }
    return got > 0;
}

void
TextFile::CheckGzipEnd() const
{
    // gzread ignores what follows the compressed data, such as rows appended as plain text.
    // A gzip file ends with the length of its last member, which cannot exceed the whole.
    boost::endian::little_uint32_t length = 0;
    if (std::error_code ignored; std::filesystem::is_regular_file(m_path, ignored))
    {
        std::ifstream file(m_path, std::ios::binary);
        file.seekg(-4, std::ios::end).read(reinterpret_cast<char*>(length.data()), 4);
    }
    if (length > gztell(m_file.get()))
    {
        throw LlmError("the gzip file is damaged: other data follows its end");
    }
}

bool
TextFile::AppendTo(std::string& text)
{
    const bool first = gztell(m_file.get()) == 0;
    const bool more = ReadBytes();
    if (first && boost::starts_with(m_bytes, "\xef\xbb\xbf"))
    {
        m_bytes.erase(0, 3);
    }
    else if (first &&
             (boost::starts_with(m_bytes, "\xff\xfe") || boost::starts_with(m_bytes, "\xfe\xff")))
    {
        auto* converter = iconv_open("UTF-8", "UTF-16");
        if (reinterpret_cast<std::intptr_t>(converter) == -1)
        {
            throw LlmError("this system cannot decode UTF-16: save the file as UTF-8");
        }
        m_converter.reset(converter, iconv_close);
    }
    if (!m_converter)
    {
        text += m_bytes;
        m_bytes.clear();
        return more;
    }
    std::string decoded(2 * m_bytes.size(), '\0');
    char* in = m_bytes.data();
    char* out = decoded.data();
    auto inLeft = m_bytes.size();
    auto outLeft = decoded.size();
    iconv(m_converter.get(), &in, &inLeft, &out, &outLeft);
    // Only the start of a character, of at most four bytes, may wait for the next read.
    if (inLeft > (more ? 3 : 0))
    {
        throw LlmError("the UTF-16 text is damaged, or ends in the middle of a character");
    }
    text.append(decoded.data(), out);
    m_bytes.erase(0, m_bytes.size() - inLeft);
    return more;
}

std::string
TextFile::ReadAll(const std::string& path)
{
    TextFile file(path);
    std::string text;
    try
    {
        for (std::size_t checked = 0; file.AppendTo(text); checked = text.size())
        {
            if (text.find('\0', checked) != std::string::npos)
            {
                throw LlmError("a zero byte: this is not text; save it as UTF-8");
            }
        }
    }
    catch (const LlmError& error)
    {
        throw LlmError(path + ": " + error.what());
    }
    return text;
}

} // namespace ns3::llm
