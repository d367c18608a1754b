// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TEXT_FILE_H
#define LLM_TEXT_FILE_H

#include <cstddef>
#include <memory>
#include <string>

struct gzFile_s;

namespace ns3::llm
{

/// The one way to open a text file. It gives the text as UTF-8: gzip is undone, and a byte-order
/// mark selects the encoding and is dropped. The bytes of a file with no mark are left as they are.
class TextFile
{
  public:
    /// Throws an LlmError that names the file.
    explicit TextFile(std::string path);

    /// Appends some more text; false at the end. An LlmError names no place, as the caller knows
    /// the line.
    bool AppendTo(std::string& text);

    /// The whole text of a file. An LlmError names the file.
    static std::string ReadAll(const std::string& path);

  private:
    bool ReadBytes();
    void CheckGzipEnd() const;

    std::string m_path;
    std::shared_ptr<gzFile_s> m_file;
    std::shared_ptr<void> m_converter; //!< Null for UTF-8
    std::string m_bytes;               //!< Read, and not yet decoded
};

} // namespace ns3::llm

#endif // LLM_TEXT_FILE_H
