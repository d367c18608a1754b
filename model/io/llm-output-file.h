// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_OUTPUT_FILE_H
#define LLM_OUTPUT_FILE_H

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

namespace ns3::llm
{

/// A file that appears whole or not at all: it is written under a hidden name until Commit.
/// Every failure, a full disk included, throws an LlmError that names the file.
class OutputFile
{
  public:
    /// Makes the folder if need be.
    explicit OutputFile(std::filesystem::path path);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    /// Removes what a killed writer of `path` has left. A live writer's file stays.
    static void RemoveAbandoned(const std::filesystem::path& path);

    void Write(std::string_view text);

    /// Room to format up to `size` bytes in place; Advance says where they ended.
    char* Reserve(size_t size)
    {
        if (m_buffer.size() - m_used < size)
        {
            MakeRoom(size);
        }
        return m_buffer.data() + m_used;
    }

    void Advance(const char* end)
    {
        m_used = end - m_buffer.data();
    }

    /// Hands what is buffered to the system, so that a full disk shows now.
    void Flush();

    /// Gives the file its name, in place of any that had it.
    void Commit();

  private:
    void MakeRoom(size_t size);
    [[noreturn]] void Fail(int error) const;

    std::filesystem::path m_path;
    std::filesystem::path m_hiddenPath;
    int m_descriptor{-1};
    std::vector<char> m_buffer;
    size_t m_used{0};
};

} // namespace ns3::llm

#endif // LLM_OUTPUT_FILE_H
